"""Versions and disagreement, with the real models."""

import random

import pytest
from kit import as_json, ragkit, write

from ragkit import Document, Library
from ragkit.chains import StuffChain
from ragkit.testing import ScriptedModel

QUESTION = "How much is the mileage allowance?"


def policy(cents, opening=""):
    return f"# Car policy\n\n{opening}\n\nThe mileage allowance is {cents} cents a kilometre."


def mail(day, subject, body):
    date = f"Date: {day} Mar 2025 09:00:00 +0000"
    return f"From a@example.org Mon Mar  3 09:00:00 2025\n{date}\nSubject: {subject}\n\n{body}\n\n"


def ask(folder, files, question=QUESTION, **options):
    with Library(write(folder, files)) as library:
        return library.ask(question, **options)


@pytest.mark.parametrize(
    ("old", "old_opening", "new", "new_opening"),
    [
        ("cars-2021.md", "", "cars-2024.md", ""),
        ("cars 2024-02-01.md", "", "cars 2024-11-30.md", ""),
        ("Cars v9.md", "", "Cars v10.md", ""),
        ("cars-1.2.md", "", "cars-1.10.md", ""),
        ("Archive/cars.md", "", "cars.md", ""),
        ("cars (old).md", "", "cars.md", ""),
        ("cars draft.md", "Dated 2 May 2025.", "cars.md", "Dated 1 April 2024."),
        ("2019/cars.md", "", "2023/cars.md", ""),
        ("cars.txt", "Effective 1 June 2020.", "cars.md", "Effective March 3, 2022."),
        ("cars.md", "", "memo.md", "This replaces the rate for cars."),
        ("cars-2099.md", "Effective 1 January 2099.", "cars-2024.md", ""),
    ],
)
def test_the_current_version_answers_and_names_the_other(
    folder, old, old_opening, new, new_opening
):
    before, now = random.Random(old).sample(range(21, 60), 2)
    answer = ask(folder, {old: policy(before, old_opening), new: policy(now, new_opening)})
    assert f"{now} cents" in answer.text
    assert str(before) not in answer.text
    assert [(it.source, f"{before} cents" in it.quote) for it in answer.conflicts] == [(old, True)]
    assert answer.warnings == []


def test_the_current_version_is_confident_and_the_old_figure_is_no_yes(folder):
    files = {
        f"leave-{year}.md": f"Parental leave lasts {n} weeks."
        for year, n in ((2021, 16), (2024, 22))
    }
    answer = ask(folder, files, "How long is parental leave?")
    assert (answer.text, answer.confident) == ("22 weeks", True)
    answer = ask(folder, files, "Does parental leave last 16 weeks?")
    assert (answer.text.startswith("Yes"), answer.citations[0].source) == (False, "leave-2024.md")


@pytest.mark.parametrize("question", ["What is the price of the fence?", "Is the fence £900?"])
def test_a_reply_that_corrects_in_other_words_goes_first(folder, question):
    claim = "The price of the fence is £900."
    reply = f"Oops, that should have been £1,900.\n\nOn Monday Jo wrote:\n> {claim}"
    files = {"1.eml": mail(3, "Fence", claim), "2.eml": mail(4, "Re: Fence", reply)}
    answer = ask(folder, files, question)
    assert answer.text == f"Oops, that should have been £1,900.\n\n{claim}"
    assert not answer.confident


def test_an_amendment_in_other_words_casts_doubt_only_on_its_subject(folder):
    files = {
        "lease.txt": "LEASE\n\nThe tenant has 3 storage rooms.\n\nThe deposit is 5,000 euros.",
        "deed.txt": "Amendment to the Lease\n\nTwo further storage rooms are granted, making 5.",
    }
    answer = ask(folder, files, "How many storage rooms does the tenant have?")
    assert (answer.confident, answer.citations[0].source) == (False, "deed.txt")
    assert ask(folder, files, "How much is the deposit?").text == "5,000 euros"


@pytest.mark.parametrize("words", ["in 2021", "under the previous policy"])
def test_the_version_that_is_named_answers(folder, words):
    files = {"cars-2021.md": policy(30), "cars-2024.md": policy(42)}
    answer = ask(folder, files, f"How much was the mileage allowance {words}?")
    assert (answer.citations[0].source, "42" in answer.text) == ("cars-2021.md", False)


@pytest.mark.parametrize(
    "names", [("fleet.md", "intranet.md"), ("policy-001.md", "policy-002.md")], ids=str
)
def test_where_nothing_shows_which_holds_both_are_given_and_neither_is_sure(folder, names):
    openings = "Dated 1 May 2020.", "Dated 1 May 2024. It supersedes all earlier agreements."
    files = {name: policy(*it) for name, *it in zip(names, (30, 42), openings, strict=True)}
    answer = ask(folder, files)
    assert not answer.confident
    assert all(figure in answer.text for figure in ("30 cents", "42 cents"))
    assert {answer.citations[0].source, answer.conflicts[0].source} == set(names)


def test_a_not_conflicts(folder):
    files = {"a.md": "Visitors may park in the yard.", "b.md": "Visitors may not park in the yard."}
    answer = ask(folder, files, "May visitors park in the yard?")
    assert (answer.confident, len(answer.conflicts), answer.kind) == (False, 1, "passage")


def test_passages_on_other_things_or_with_the_same_figure_do_not_conflict(folder):
    files = {
        "a.md": "A permit in Derby costs 240 pounds a year.",
        "b.md": "A permit in Exeter costs 310 pounds a year.",
        "c.md": "Each year, a permit in Derby costs 240 pounds.",
    }
    answer = ask(folder, files, "How much does a permit in Derby cost?")
    assert (answer.text[:3], answer.conflicts) == ("240", [])


def test_an_amendment_holds_over_its_lease(folder):
    files = {
        "lease.txt": "LEASE\n\nThe monthly rent is 1,250 euros. The term is five years.",
        "lease amendment.txt": "AMENDMENT\n\nFrom 1 July the monthly rent is 1,400 euros.",
    }
    answer = ask(folder, files, "What is the monthly rent?")
    assert ("1,400" in answer.text, answer.conflicts[0].source) == (True, "lease.txt")


def test_the_later_mail_of_a_thread_holds(folder):
    mails = mail(3, "Audit", "The audit starts on 7 April.")
    mails += mail(11, "Re: Audit", "Sorry, the audit starts on 14 April.")
    answer = ask(folder, {"inbox.mbox": mails}, "When does the audit start?")
    assert (answer.text, "7 April" in answer.conflicts[0].quote) == ("14 April", True)


def test_an_answer_from_a_folder_of_old_files_is_not_sure(folder):
    answer = ask(folder, {"old/cars.md": policy(30)})
    assert ("30 cents" in answer.text, answer.confident) == (True, False)


def test_a_model_is_shown_the_current_version_and_its_answer_names_the_other(folder):
    model = ScriptedModel(['It is "42 cents" [1].'])
    answer = ask(folder, {"cars-2021.md": policy(30), "cars-2024.md": policy(42)}, model=model)
    assert [hit.source for hit in answer.hits] == ["cars-2024.md"]
    assert (answer.confident, answer.conflicts[0].source) == (True, "cars-2021.md")


def test_a_chains_true_quote_of_the_old_version_is_not_sure():
    documents = [Document(policy(30), "cars-2021.md"), Document(policy(42), "cars-2024.md")]
    chain = StuffChain(ScriptedModel(['It is "30 cents" [1].']))
    answer = chain.invoke({"question": QUESTION, "documents": documents})
    assert (answer.confident, answer.conflicts[0].source) == (False, "cars-2024.md")


def test_the_command_line_shows_the_conflict(folder):
    write(folder, {"cars-2021.md": policy(30), "cars-2024.md": policy(42)})
    assert ragkit("ask", folder, QUESTION).stdout.endswith(
        "Says otherwise:\n  “The mileage allowance is 30 cents a kilometre.”\n"
        "  cars-2021.md, Car policy\n"
    )
    assert as_json("ask", folder, QUESTION)["conflicts"][0]["source"] == "cars-2021.md"


@pytest.mark.parametrize(("year", "cents"), [(2022, 30), (2023, 30), (2025, 42)])
def test_a_year_gets_the_version_that_was_in_force_then(folder, year, cents):
    files = {"cars-2021.md": policy(30), "cars-2024.md": policy(42)}
    answer = ask(folder, files, f"How much was the mileage allowance in {year}?")
    assert f"{cents} cents" in answer.citations[0].quote


def test_a_later_version_that_speaks_of_the_year_answers_for_it(folder):
    later = "# Car policy\n\nThe mileage allowance is 42 cents a kilometre from 2023."
    files = {"cars-2021.md": policy(30), "cars-2024.md": later}
    answer = ask(folder, files, "How much was the mileage allowance in 2023?")
    assert "42 cents" in answer.citations[0].quote
