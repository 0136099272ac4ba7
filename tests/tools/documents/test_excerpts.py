import random

import pytest
from kit import write

from ragkit.tools import ToolError

TERMS = """# Leave

## Notes

Ask first.

# Pay

## Notes

Paid monthly.

## Notes on tax

Taxed.
"""


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_of_each_section_add_up_to_its_span(folder, library, tools, parts, seed):
    chance = random.Random(seed)
    sections = (
        f"{'#' * chance.randint(1, 3)} Part {number}\n\n{'Some words. ' * chance.randint(0, 90)}"
        for number in range(30)
    )
    write(folder, {"a.md": "\n\n".join(sections)})
    entries = [it for part in parts(tools.show_outline, source="a.md") for it in part.entries]
    assert [entry.title for entry in entries] == [f"Part {number}" for number in range(30)]
    text = library.document("a.md").text
    for entry in entries:
        read = parts(tools.read_section, source="a.md", heading=entry.title)
        assert "".join(part.text for part in read) == text[entry.start : entry.end].rstrip()
        assert max(len(part.text) for part in read) <= 500
    assert "".join(part.text for part in parts(tools.read_page, source="a.md")) == text


def test_equal_headings_are_told_apart_by_path_or_offset(folder, tools):
    write(folder, {"a.md": TERMS})
    first = tools.read_section("a.md", "## notes")
    second = tools.read_section("a.md", "Pay > Notes")
    assert (first.text.split()[-1], second.text.split()[-1]) == ("first.", "monthly.")
    assert f"Others have start={second.start}." in first.warnings[0]
    assert tools.read_section("a.md", "Notes", second.start) == second


def test_a_long_table_goes_on_under_its_header(folder, library, tools, parts):
    write(folder, {"a.csv": "part,count\n" + "".join(f"bolt {n},{n}\n" for n in range(200))})
    first, *rest = parts(tools.read_table, source="a.csv")
    assert "".join(it.text for it in [first, *rest]) == library.document("a.csv").text.rstrip()
    assert (first.context, {it.context for it in rest}) == ("", {"part | count"})


def test_errors_name_the_remedy(folder, tools):
    write(folder, {"a.md": TERMS, "b.txt": "Plain."})
    for call, remedy in (
        (lambda: tools.read_section("a.md", "Leaves"), "The nearest: Leave."),
        (lambda: tools.read_section("a.md", " "), "show_outline lists"),
        (lambda: tools.read_section("b.txt", "Leave"), "Use read_page"),
        (lambda: tools.read_section("a.md", "Pay", 1), "Leave it out"),
        (lambda: tools.read_table("a.md"), "has 0 tables"),
    ):
        with pytest.raises(ToolError, match=remedy):
            call()
