"""The examples, and the code in the README and the docs, run as they are written."""

import re
import shlex
import shutil

import pytest
from kit import HANDBOOK, ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".*"))
    return tmp_path


def test_example_from_parts(sentence_transformers):
    done = python(ROOT / "examples" / "from_parts.py", HANDBOOK, "How long is parental leave?")
    assert done.stdout.startswith("leave.pdf, p. 2 (cosine 0."), done.stderr
    assert "20 weeks" in done.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run_and_print_what_they_say(page, checkout):
    code = "\n".join(blocks(page, "python"))
    done = python("-c", code, cwd=checkout)
    assert done.returncode == 0, done.stderr
    for promised in re.findall(r"^\s*print\(.*\) +# (.+)$", code, re.M):
        assert promised in done.stdout.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run_and_links_lead_somewhere(page, checkout):
    for line in re.findall(r"^ragkit .*", "".join(blocks(page, "sh")), re.M):
        done = python("-m", *shlex.split(line, comments=True), cwd=checkout)
        assert done.returncode == 0, done.stderr
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
