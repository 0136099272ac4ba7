from ragkit import Document


def test_the_parts_of_a_list_add_up_to_the_documents_that_have_the_words(library, tools, parts):
    names = [f"{kind}/Report {number:03}" for kind in ("new", "old") for number in range(60)]
    library.add([Document("Text.", it, {"title": "T" * 999}) for it in names], embed="none")
    results = parts(tools.list_documents, containing="report OLD")
    assert [it.source for result in results for it in result.documents] == names[60:]
    assert (len(results) > 1, {result.total for result in results}) == (True, {60})
    assert len(results[0].documents[0].title) < 120


def test_a_list_ignores_accents_and_orders_numbers_by_their_value(library, tools):
    names = ["Müller 10.txt", "Müller 2.txt", "Smith 1.txt"]
    library.add([Document("Text.", it) for it in names], embed="none")
    listed = tools.list_documents(containing="muller")
    assert [it.source for it in listed.documents] == ["Müller 2.txt", "Müller 10.txt"]
