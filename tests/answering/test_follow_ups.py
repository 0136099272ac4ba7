from ragkit import Library, Session


def test_a_pronoun_with_no_subject_keeps_to_the_conversation(handbook):
    chat = Session(Library(handbook))
    chat.invoke("How long is parental leave?")
    answer = chat.invoke("Is it paid?")  # Sick leave and holiday are the better hits for `paid`.
    assert answer.text.startswith("Yes. Parental leave lasts 20 weeks at full pay")
