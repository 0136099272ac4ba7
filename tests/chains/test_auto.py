"""`auto`, with the real search models and a scripted language model."""

import shutil

import pytest
from kit import ROOT, BriefModel, as_auto, as_json, ragkit, write
from mocks import openai

from ragkit import ConfigError, Library, Session, get_model
from ragkit.events import BestEvidence, ModelStarted, TextDelta

EASY, HARD = "How long is parental leave?", "What happens when my laptop conks out?"
LEASES = {
    f"{party}.txt": f"LEASE\n\nThis lease is with {party} Ltd.\n\nThe notice period is {days} days."
    for party, days in [("Aldwick", 30), ("Brenford", 90), ("Cormere", 45)]
}
NOTES = {
    "it.txt": "A broken laptop is replaced by the help desk within two days.",
    **{f"note-{n}.txt": f"Laptop rule {n}: " + "Keep the screen clean. " * 12 for n in range(8)},
}
REPLACED = "The help desk replaces a broken laptop within two days."


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    shutil.copy(ROOT / "examples/handbook/leave.pdf", folder)
    with Library(write(folder, LEASES | NOTES)) as library:
        library.sync()
        yield library


def run(library, question, replies):
    model = as_auto(BriefModel(replies))
    *events, last = library.qa(model).events(question)
    assert "".join(it.text for it in events if isinstance(it, TextDelta)) == last.result.text
    assert last.result.usage.calls == len(model.requests)
    return last.result, events


def test_the_names():
    assert get_model("auto").name == get_model("local").name
    assert get_model("auto:ollama:llama3.2").name == "ollama:llama3.2"
    for name in ("auto:", "auto:llama3.2"):
        with pytest.raises(ConfigError, match="PROVIDER:NAME"):
            get_model(name)


def test_what_code_is_sure_of_touches_no_model(library, tmp_path):
    answer = library.ask(EASY, model=f"auto:local:{tmp_path / 'absent'}")
    assert (answer.text, answer.confident, answer.usage.calls) == ("20 weeks", True, 0)


def test_the_evidence_comes_before_the_model_is_called(library):
    answer, events = run(library, HARD, [REPLACED])
    first, second = (it for it in events if isinstance(it, BestEvidence | ModelStarted))
    assert (first.citations[0].source, type(second)) == ("it.txt", ModelStarted)
    assert (answer.kind, answer.citations[0].source, answer.confident) == (
        "written",
        "it.txt",
        True,
    )


@pytest.mark.parametrize(
    "question",
    [
        "How does Aldwick's notice period compare with Brenford's?",
        "What is the notice period for Aldwick and for Brenford?",
    ],
)
def test_a_comparison_cites_both_sides(library, question):
    answer, _ = run(library, question, ["It is 30 days for Aldwick, and 90 days for Brenford."])
    assert {it.source for it in answer.citations} == {"Aldwick.txt", "Brenford.txt"}
    assert answer.confident


@pytest.mark.parametrize(
    "reply", ["It is 90 days for Aldwick, and 30 days for Brenford.", "It is 30 days for Aldwick."]
)
def test_a_comparison_that_swaps_its_sides_or_lacks_one_is_not_confident(library, reply):
    question = "How does Aldwick's notice period compare with Brenford's?"
    assert not run(library, question, [reply])[0].confident


def test_a_figure_that_is_made_up_gives_way_to_the_evidence(library):
    answer, _ = run(library, HARD, ["A broken laptop is replaced within 17 days."])
    assert ("17" in answer.text, "two days" in answer.text) == (False, True)


def test_after_a_decline_the_search_is_worded_again_once(library):
    question = "Who keeps a laptop's screen clean, and why?"
    answer, _ = run(library, question, ["UNKNOWN", "Who replaces a broken laptop?", "UNKNOWN"])
    assert (answer.abstained, answer.usage.calls) == (True, 3)


def test_the_second_try_reads_what_is_nearest_in_meaning_and_is_never_sure(library):
    model = as_auto(BriefModel(["UNKNOWN", "Who keeps a screen clean?", REPLACED]))
    answer = library.ask("What if my computer is damaged?", model=model)
    prompt = model.requests[-1].messages[-1].text
    assert (NOTES["it.txt"] in prompt, "what the passages tell" in prompt) == (True, True)
    assert (answer.citations[0].source, answer.confident) == ("it.txt", False)


def test_a_miscopied_name_of_a_file_is_not_sure(folder):
    with Library(
        write(folder, {"a.txt": "The key is kept in cakey.pem, in the vault."})
    ) as library:
        replies = [
            f"The key is kept in {name}, in the vault." for name in ("cakey.pem", "cakekey.pem")
        ]
        answers = [library.ask("Where is the key kept?", model=BriefModel([it])) for it in replies]
    assert [it.confident for it in answers] == [True, False]


def test_a_name_from_a_passage_that_is_not_cited_does_not_cost_the_answer(folder):
    files = {"a.txt": NOTES["it.txt"], "b.txt": "A laptop is bought from Quillon."}
    with Library(write(folder, files)) as library:
        reply = "The help desk replaces a broken Quillon laptop within two days."
        answer, _ = run(library, HARD, [reply])
    assert (answer.text.startswith(reply), answer.confident) == (True, False)


def test_a_second_try_that_makes_something_up_leaves_the_decline(library):
    replies = ["UNKNOWN", "Who keeps a screen clean?", "A laptop is sent to Zarnhill."]
    assert run(library, "Who keeps a laptop's screen clean, and why?", replies)[0].abstained


def test_a_limit_is_no_comparison(library):
    question, reply = "Is a laptop replaced in more than one day?", f"Yes. {REPLACED}"
    assert library.ask(question, model=BriefModel([reply])).warnings == []


def test_dense_text_does_not_overflow_the_check_of_a_yes_or_no(folder):
    codes = " ".join(f"x{n}/q{n}" for n in range(100))
    with Library(write(folder, {"a.txt": f"A laptop takes the codes {codes}."})) as library:
        answer = library.ask(
            "Does a laptop take codes?", model=BriefModel(["Yes, it takes codes."])
        )
    assert answer.text == "Yes, it takes codes. [1]"


def test_a_party_that_has_no_contract_is_declined_with_no_call(library):
    answer, _ = run(library, "What is Zarnhill's notice period?", [])
    assert (answer.abstained, "Zarnhill" in answer.warnings[0]) == (True, True)


@pytest.mark.parametrize(
    ("reply", "is_confident"),
    [
        ("Yes, a broken laptop is replaced within two days.", True),
        ("No, a broken laptop is not replaced within two days.", False),
        ("No, a broken laptop is replaced within two days.", False),
    ],
)
def test_a_yes_or_no_must_follow_from_its_source(library, reply, is_confident):
    answer = library.ask("Is a broken laptop replaced?", model=BriefModel([reply]))
    assert answer.confident == is_confident


def test_a_likely_yes_by_code_goes_before_a_no_that_nothing_bears_out(library):
    question = "Does the help desk swap a broken laptop?"
    by_code = library.ask(question)
    assert (by_code.text.startswith("Yes."), by_code.confident) == (True, False)
    assert run(library, question, ["No, a broken laptop is not replaced."])[0].text == by_code.text


def test_a_conversation_and_each_document(library):
    model = as_auto(BriefModel(lambda request: "UNKNOWN"))
    chat = Session(library.qa(model))
    chat.invoke("What is Aldwick's notice period?")
    assert "90 days" in chat.invoke("And Brenford's?").text
    where = {"source": {"$in": list(LEASES)}}
    rows = library.ask_each("What is the notice period?", model=model, where=where)
    assert [answer.text for _, answer in rows] == ["30 days", "90 days", "45 days"]


def test_the_command_line(library, serve, monkeypatch):
    assert "add --model auto" in ragkit("ask", library.folder, HARD).stderr
    server = serve(openai.scripted(lambda messages: '"replaced by the help desk" [1]'))
    monkeypatch.setenv("RAGKIT_MODEL", "auto:openai:any")
    flags = ["--base-url", f"{server.url}/v1"]
    assert as_json("ask", library.folder, EASY, *flags)["usage"]["calls"] == 0
    assert server.seen == []
    done = ragkit("ask", library.folder, HARD, *flags)
    assert ("So far, in it.txt" in done.stderr, "[1] it.txt" in done.stdout) == (True, True)
