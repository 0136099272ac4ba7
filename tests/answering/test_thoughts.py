"""An answer is a whole thought, and reads as prose."""

import pytest
from kit import pdf, ragkit, write

from ragkit import Library
from ragkit.core.text import readable

FILES = {
    "court.md": "# The sports court\n\nThe court can be booked for:\n\n- tennis\n- netball\n"
    "- five-a-side football\n- a child's party\n\nKeys are at the desk.",
    "terms.txt": "TERMS\n\n3. Late Payment\nAn unpaid invoice bears interest at four per cent\n"
    "above the base rate.\n\n4. Notices\nNotices are sent by post.\n",
    "faq.md": "# Questions\n\n## Can I bring a guest?\n\nNo, the gym is for members.\n\n"
    "## Is there a sauna?\n\nYes, on the roof.\n",
    "pool.md": "# Pool\n\nThe pool is open until 20:00.\n\n"
    "A swimmer may borrow up to two floats at a time.\n",
    "fleet.md": "# Cars\n\nIf the engine fails, call the roadside number and wait in a safe place.",
    "radio.md": "# Radio\n\nA reset restores the radio's defaults (channel 16, callsign HARBOUR).",
    "derby.md": "# Derby\n\nA locker in Derby costs 24 pounds a year.",
    "exeter.md": "# Exeter\n\nA locker in Exeter costs 31 pounds a year.",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with Library(write(tmp_path_factory.mktemp("docs"), FILES)) as library:
        yield library


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("What can the court be booked for?", ["tennis", "netball", "football", "party"]),
        ("What happens on late payment?", ["four per cent above the base rate"]),
        ("How does a locker in Derby compare with one in Exeter?", ["24 pounds", "31 pounds"]),
        ("Why does an unpaid invoice cost more?", ["An unpaid invoice bears interest"]),
        ("Who is called if the engine fails and where do I wait?", ["roadside", "safe place"]),
        ("What is the radio's default channel and callsign?", ["16", "HARBOUR"]),
        ("My motor died on me, what should I do?", ["call the roadside number"]),
    ],
)
def test_the_answer_is_whole(library, question, parts):
    text = library.ask(question).text
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize(
    ("question", "start"),
    [("Can I bring a guest?", "No, the gym"), ("Is there a sauna?", "Yes, on the roof")],
)
def test_an_faq_gives_its_own_yes_or_no(library, question, start):
    assert library.ask(question).text.startswith(start)


def test_an_faqs_no_is_not_given_to_another_question(library):
    answer = library.ask("Can I bring a member as a guest?")
    assert answer.text.startswith("Can I bring a guest?\nNo, the gym")


@pytest.mark.parametrize("question", ["Is the pool open at 21:00?", "Can I borrow three floats?"])
def test_beyond_a_limit_is_never_yes(library, question):
    answer = library.ask(question)
    assert (answer.citations[0].source, answer.text.startswith("Yes")) == ("pool.md", False)


def test_the_terminal_says_not_sure_first_and_gives_each_passage_its_source(library):
    lines = ragkit("ask", library.folder, "Compare lockers in Derby and Exeter").stdout.splitlines()
    assert lines[0].startswith("Not sure")
    for town in ("Derby", "Exeter"):
        at = next(n for n, line in enumerate(lines) if line.startswith(f"A locker in {town}"))
        assert lines[at + 1] == f"  {town.lower()}.md, {town}"


def test_which_ones_gives_only_those_that_do(folder):
    files = {
        "a.txt": "This contract renews automatically each January.",
        "b.txt": "This contract shall not renew automatically.",
        "c.txt": "The tenant keeps the garden tidy.",
    }
    with Library(write(folder, files)) as library:
        answers = library.ask_each("Which contracts renew automatically?")
        assert [source for source, answer in answers if not answer.abstained] == ["a.txt"]
        answers = library.ask_each("Which contracts do not renew automatically?")
        assert [source for source, answer in answers if not answer.abstained] == ["b.txt"]


def test_the_authors_are_those_of_the_first_page(folder):
    first = "Tides of the North Sea\nIda Moe and Per Lund\nWe measured the tides for a year."
    paper = pdf(first, "Acknowledgements\nThe authors thank Ola Berg and Eva Holm.")
    with Library(write(folder, {"tides.pdf": paper})) as library:
        text = library.ask("Who are the authors?").text
    assert ("Ida Moe" in text, "Ola Berg" in text) == (True, False)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See [the guide](https://example.org/a_(b))\\.", "See the guide."),
        ("The tenant shall keep the premises in good\nrepair.", None),
        ("Bring with you on the first day these things\n- a pen\n- a pad", ...),
        ("$ tool pack the whole folder --into one file\nout = done", ...),
        ("Call table[i](x) or `a\\.b`.", ...),
        ("```\n[a](b.md) and six more words that go on\nand on\n```", ...),
    ],
)
def test_links_and_wrapped_lines_are_hidden_and_code_is_kept(text, shown):
    expected = {None: text.replace("\n", " "), ...: text}.get(shown, shown)
    assert readable(text) == expected
