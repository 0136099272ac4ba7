from ragkit import Document
from ragkit.tools.documents.definitions import DocumentTools


def test_grep_scans_the_texts_within_the_scope(opened):
    library = opened()
    documents = [Document(f"A late\nfee, {n}.", f"d{n}", {"n": n % 2}) for n in range(5)]
    library.add(documents, embed="none")
    result = DocumentTools(library.scoped({"n": 1}), 8000).grep("late fee")
    assert result.counts == {"d1": 1, "d3": 1}
    assert [match.after for match in result.matches] == [", 1.", ", 3."]
