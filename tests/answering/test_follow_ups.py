from ragkit import Library, Session


def test_a_pronoun_with_no_subject_keeps_to_the_conversation(handbook):
    chat = Session(Library(handbook))
    chat.invoke("How long is parental leave?")
    answer = chat.invoke("Is it paid?")  # Sick leave and holiday are the better hits for `paid`.
    assert answer.text.startswith("Parental leave lasts 20 weeks at full pay")


def test_a_new_subject_stands_alone_though_it_has_a_pronoun(handbook):
    chat = Session(Library(handbook))
    chat.invoke("How long is parental leave?")
    answer = chat.invoke("Is it allowed to fly business class?")
    assert {citation.source for citation in answer.citations} == {"expenses.md"}
