import json

import pytest

from ragkit import LoadError
from ragkit.loaders.text.notebook import NotebookLoader


def read(*cells):
    return NotebookLoader()(json.dumps({"cells": cells}).encode(), "a.ipynb")


def test_prose_and_code_are_kept_and_only_prose_has_headings():
    document = read(
        {"cell_type": "code", "source": ["# load\n", "x = 1"], "execution_count": 1},
        {"cell_type": "markdown", "source": "## Fit\n![plot](data:image/png;base64,iVBORw0K=)"},
    )
    assert document.text == "```\n# load\nx = 1\n```\n\n## Fit\n![plot](data:…)"
    assert [document.text[h.start : h.end] for h in document.headings] == ["## Fit"]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ({"text": ["10%\r100%\n", "\x1b[1mdone\x1b[0m\n"]}, "100%\ndone"),
        ({"data": {"text/plain": ["42"], "text/html": "<b>42</b>"}}, "42"),
        ({"data": {"image/png": "iVBORw0K", "text/plain": "<Figure size 6x4 with 1 Axes>"}}, ""),
        ({"data": {"text/plain": "<IPython.HTML object>", "text/html": ["<p>Hi"]}}, "Hi"),
        ({"ename": "KeyError", "evalue": "'a'", "traceback": ["..."]}, "KeyError: 'a'"),
    ],
)
def test_output_is_read_as_text(output, text):
    assert read({"cell_type": "code", "source": "", "outputs": [output]}).text == text


def test_version_3_is_read():
    cells = [
        {"cell_type": "heading", "level": 2, "source": "A"},
        {"cell_type": "code", "input": "b"},
    ]
    data = json.dumps({"worksheets": [{"cells": cells}]}).encode()
    assert NotebookLoader()(data, "a.ipynb").text == "## A\n\n```\nb\n```"


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"{}", b'{"cells": [3]}', b"[" * 100_000], ids=range(5)
)
def test_what_is_no_notebook_is_refused(data):
    with pytest.raises(LoadError, match=r"a\.ipynb is"):
        NotebookLoader()(data, "a.ipynb")
