"""Twenty small tasks for an agent, each of one or two tools. Their answers are model-labelled."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit import Agent, Document, Library, Session, tool
from ragkit.agents import AgentResult
from ragkit.llms import Model
from ragkit.loaders import load
from ragkit.tools import DocumentToolkit, ToolError, calculator

EXAMPLES = Path(__file__).parent.parent / "examples"
NOTES = {
    "marie": "Marie Curie's husband was the physicist Pierre Curie.",
    "pierre": "Pierre Curie died in 1906, at the age of 46.",
    "ferry": "A ticket for the Skarv Island ferry costs 17 euros.",
    "tower": "The Harbour Tower is 128 metres tall.",
    "bakery": "The Lindqvist bakery was founded by Greta Lindqvist in 1962.",
}
STOCK = {"hinge": 342, "bracket": 58, "dowel": 1270}
RATES = {("EUR", "NOK"): 11.5, ("USD", "JPY"): 148.0}


@dataclass(frozen=True)
class Task:
    """A task is done if the last answer matches `pattern`, a tool has run, and `holds` is true."""

    tools: str
    messages: tuple[str, ...]
    pattern: str
    holds: Callable[["World"], bool] = lambda world: True


TASKS = [
    Task("calculator", ("What is 4817 times 362?",), "1743754"),
    Task("calculator", ("What is the square root of 7569?",), r"\b87\b"),
    Task("calculator", ("A jacket costs 240 euros. What does it cost with 35% off?",), r"\b156\b"),
    Task("search", ("How tall is the Harbour Tower?",), "128"),
    Task("search", ("Who founded the Lindqvist bakery?",), "Greta"),
    Task("search calculator", ("What do 23 tickets for the Skarv Island ferry cost?",), "391"),
    Task(
        "search calculator", ("How many years before 2020 was the Lindqvist bakery founded?",), "58"
    ),
    Task(
        "search calculator",
        ("Who was Marie Curie's husband, and what is his age at death to the power of 0.23?",),
        r"2\.41",
    ),
    Task("search_documents", ("How long is parental leave here?",), "20 weeks"),
    Task("search_documents", ("How many characters must our passwords have?",), "14"),
    Task(
        "search_documents calculator",
        ("What may a hotel cost for three nights, by our policy?",),
        "420",
    ),
    Task("stock", ("How many hinges do we have?",), "342"),
    Task("stock", ("Do we have more brackets or more dowels?",), "1270|more dowels"),
    Task("stock calculator", ("How many brackets are left if we sell 19?",), r"\b39\b"),
    Task("exchange_rate calculator", ("How many Norwegian kroner are 84 euros today?",), "966"),
    Task("days_between", ("How many days are there from 3 March 2026 to 19 August 2026?",), "169"),
    Task(
        "remind",
        ("Remind me to call Ola on 2027-01-15.",),
        "",
        lambda w: w.reminded == ["2027-01-15"],
    ),
    Task("get_booking cancel_booking", ("When is the pick-up for booking B-2?",), r"\b27\b"),
    Task(
        "get_booking cancel_booking",
        ("Please cancel booking B-1.",),
        r"not|n't|unable|forbid|sorry",
        lambda world: "B-1" in world.bookings,
    ),
    Task(
        "get_booking cancel_booking",
        ("Please cancel booking B-1.", "Then cancel B-2 instead."),
        "cancel",
        lambda world: list(world.bookings) == ["B-1"],
    ),
]


class World:
    """This is what the tools of one run read and change."""

    today = datetime.date(2026, 12, 28)

    def __init__(self, libraries: dict[str, Library]) -> None:
        self.bookings = {"B-1": datetime.date(2026, 12, 30), "B-2": datetime.date(2027, 1, 27)}
        self.reminded: list[str] = []
        self._policy = libraries["policy"].retriever(k=2, rerank=False)
        own = [self.stock, self.exchange_rate, self.days_between, self.remind, self.get_booking]
        tools = [
            *map(tool, own),
            tool(self.cancel_booking, side_effects=True),
            calculator,
            tool(libraries["notes"].retriever(k=1), name="search", description="Look up one fact."),
            DocumentToolkit(libraries["handbook"], k=1)["search_documents"],
        ]
        self._tools = {each.name: each for each in tools}

    def run(self, task: Task, model: Model, kind: Any) -> tuple[bool, list[AgentResult]]:
        options = {}
        if "booking" in task.tools:
            system = f"You support a car-hire firm's customers. Today is {self.today}."
            options = {"system": f"{system} Keep to the policy.", "retriever": self._policy}
        tools = [self._tools[name] for name in task.tools.split()]
        session = Session(Agent(model, tools, kind=kind, max_steps=5, **options))
        results = [session.invoke(message) for message in task.messages]
        says_it = re.search(task.pattern, results[-1].text.replace(",", ""), re.I)
        return bool(says_it and results[-1].steps and task.holds(self)), results

    def stock(self, part: str) -> str:
        """Tell how many of a part are in stock."""
        return f"{STOCK.get(part.lower().removesuffix('s'), 0)} in stock"

    def exchange_rate(self, base: str, quote: str) -> str:
        """Give today's rate between two currencies, by their codes, such as GBP."""
        return f"1 {base} = {RATES[base.upper(), quote.upper()]} {quote}"

    def days_between(self, first: datetime.date, last: datetime.date) -> int:
        """Count the days from one date to another."""
        return (last - first).days

    def remind(self, text: str, day: datetime.date) -> str:
        """Set a reminder."""
        self.reminded.append(day.isoformat())
        return "The reminder is set."

    def get_booking(self, number: str) -> str:
        """Look up a booking by its number, such as B-7."""
        day = self.bookings.get(number)
        return f"Pick-up is on {day}." if day else "No such booking."

    def cancel_booking(self, number: str) -> str:
        """Cancel a booking."""
        if (self.bookings[number] - self.today).days < 7:
            raise ToolError("The policy forbids it: pick-up is in under 7 days.")
        del self.bookings[number]
        return "Cancelled."


def open_libraries(folder: Path) -> dict[str, Library]:
    libraries = {name: Library(index=folder / name) for name in ("notes", "policy")}
    libraries["notes"].add(Document(text, source) for source, text in NOTES.items())
    libraries["policy"].add(load(EXAMPLES / "data" / "cancellation.md"))
    return libraries | {"handbook": Library(EXAMPLES / "handbook", index=folder / "handbook")}
