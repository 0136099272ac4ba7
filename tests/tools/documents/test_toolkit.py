"""An agent finds its way in the documents."""

import pytest
from kit import pdf, texts, write

from ragkit import Agent, ConfigError, Library, tool
from ragkit.llms import ToolCall
from ragkit.testing import ScriptedModel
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
    [section] = texts(tools["read_section"]("shop guide.md", "prices"))
    assert ("Students pay half." in section, "Return" in section) == (True, False)
    assert "Desk | 210" in tools["read_table"]("shop guide.md")[0].text
    with pytest.raises(ToolError, match="show_outline lists"):
        tools["read_section"]("shop guide.md", "Warranty")
    with pytest.raises(ToolError, match="no number 2"):
        tools["read_table"]("shop guide.md", 2)


def test_code_computes_over_a_table(tools):
    assert "250" in tools["compute_from_tables"]("What is the total price of all items?").text
    with pytest.raises(ToolError, match="No table gives that"):
        tools["compute_from_tables"]("Who pays half?")


def test_sql_runs_on_the_librarys_tables(tools):
    assert "CREATE TABLE shop_guide" in tools["describe_tables"].invoke({})
    assert tools["query_tables"].invoke("SELECT sum(price) AS n FROM shop_guide") == "n\n250"


def test_a_text_is_the_first_argument_of_a_tool_that_requires_none(tools):
    assert tools["list_documents"].invoke("guide") == "shop guide.md"


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("grep", {"text": "20 weeks"}),
        ToolCall("read_section", {"source": "a.pdf", "heading": "Leave"}),
    ],
    ids=lambda call: call.name,
)
def test_a_quotation_is_cited_on_the_page_that_it_is_on(folder, library, call):
    write(folder, {"a.pdf": pdf("Leave\nAsk first.", "It is 20 weeks.", outline=[("Leave", 0, 1)])})
    model = ScriptedModel([call, 'It is "20 weeks" [2].'])
    [cited] = Agent(model, DocumentToolkit(library)).invoke("How long is leave?").citations
    assert (cited.status, cited.page) == ("quoted", 2)
    assert cited.content_hash == library.document("a.pdf").content_hash


def test_the_model_is_told_which_call_goes_on(folder, library):
    write(folder, {"a.txt": "word " * 100})
    hit, note = DocumentToolkit(library, max_characters=200)["read_page"].invoke("a.txt")
    assert len(hit.text) <= 200
    assert 'call read_page with {"source": "a.txt", "start": 200}' in note


def test_grep_counts_for_the_model_before_it_shows_the_places(tools):
    summary, hit = tools["grep"].invoke("pay half")
    assert summary == "Found 1 time, in 1 document:\n- shop guide.md (1)"
    assert "Students pay half." in hit.text
    assert "search_documents" in tools["grep"].invoke("refund")[0]
