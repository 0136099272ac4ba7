"""An agent finds its way in the documents."""

import pytest
from kit import write

from ragkit import ConfigError, Library, tool
from ragkit.tools import DocumentToolkit, ToolError, Toolkit

GUIDE = """# Guide

## Prices

| Item | Price |
|---|---|
| Lamp | 40 |
| Desk | 210 |

### Discounts

Students pay half.

## Returns

Return it in 30 days.
"""


@pytest.fixture
def tools(folder):
    with Library(write(folder, {"shop guide.md": GUIDE, "notes.txt": "Nothing."})) as library:
        library.sync()
        yield DocumentToolkit(library)


def test_documents_are_listed(tools):
    assert tools["list_documents"]() == "notes.txt\nshop guide.md"
    assert tools["list_documents"]("GUIDE") == "shop guide.md"


def test_a_tool_with_the_name_of_one_of_them_is_refused(tools):
    with pytest.raises(ConfigError, match="Two tools are named list_documents"):
        Toolkit([tools, tool(lambda query: "", name="list_documents", description="Mine.")])


def test_an_outline_leads_to_a_section_and_a_table(tools):
    outline = tools["show_outline"]("shop guide.md").splitlines()
    assert [line[:9] for line in outline] == [
        *("# Guide", "## Prices", "Table 1: ", "### Disco", "## Return")
    ]
    section = tools["read_section"]("shop guide.md", "prices").text
    assert ("Students pay half." in section, "Return" in section) == (True, False)
    assert "Desk | 210" in tools["read_table"]("shop guide.md").text
    with pytest.raises(ToolError, match="show_outline lists"):
        tools["read_section"]("shop guide.md", "Warranty")
    with pytest.raises(ToolError, match="no number 2"):
        tools["read_table"]("shop guide.md", 2)


def test_code_computes_over_a_table(tools):
    assert "250" in tools["compute_from_tables"]("What is the total price of all items?").text
    with pytest.raises(ToolError, match="No table gives that"):
        tools["compute_from_tables"]("Who pays half?")
