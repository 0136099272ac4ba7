"""A judge's verdict is parsed from a model's reply."""

import re
from dataclasses import dataclass
from typing import Literal

from ragkit.core.answers import Usage
from ragkit.core.errors import ParseError
from ragkit.llms.requests import Style
from ragkit.parsers.parser import OutputParser, excerpt

Winner = Literal["first", "second", "tie"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """A verdict is a judge's decision. It is true only if its score is 1.

    Attributes:
        score: The score, from 0 to 1.
        reason: The model's reason, which is empty if it gave none.
        usage: The calls and tokens that it took.
    """

    score: float
    reason: str
    usage: Usage = Usage()

    def __bool__(self) -> bool:
        """Tell whether it passed wholly. Without this, `assert verdict` could never fail."""
        return self.score == 1


@dataclass(frozen=True, kw_only=True)
class Preference(Verdict):
    """This verdict scores 1 if the first answer wins, 0 if the second does, and 0.5 for a tie.

    Attributes:
        winner: `first`, `second` or `tie`.
        consistent: Whether the model chose the same when the answers changed places.
    """

    winner: Winner
    consistent: bool


class ChoiceParser(OutputParser[tuple[str, str]]):
    """This parser returns the choice that a reply settles on, and the rest of the reply."""

    def __init__(self, choices: tuple[str, ...], style: Style) -> None:
        self._choices = choices
        choice = rf"[ *_`\"'(]*(?:answer )?(?P<choice>{'|'.join(choices)})[*_`\"')]*"
        end = r"[ .!*_`\"']*$"
        # A verdict within a line may be the judged text's own, quoted.
        self._stated = re.compile(
            rf"(?:^|(?<=[.!?] ))[ *_#]*(?:final )?verdict[ *_]*:\s*{choice}[ .!*_]*$", re.I | re.M
        )
        # A chat model that opens with "Yes, it names a date," may yet find fault.
        opening = "" if style == "chat" else rf"|[,.] (?!\W*({'|'.join(choices)})\W*$)"
        self._bare = re.compile(rf"\A{choice}(?:{end}{opening})", re.I)

    def get_format_instructions(self) -> str:
        lines = " or ".join(f'"Verdict: {choice}"' for choice in self._choices)
        return f"End with a line of its own: {lines}."

    def parse(self, text: str) -> tuple[str, str]:
        reply = text.strip()
        pattern = self._stated if self._stated.search(reply) else self._bare
        said = {found["choice"].lower() for found in pattern.finditer(reply)}
        chosen = [choice for choice in self._choices if choice.lower() in said]
        if len(chosen) != 1:
            fault = "verdicts that differ" if chosen else "no verdict"
            raise ParseError(f"The reply {excerpt(reply)} has {fault}.", text)
        return chosen[0], pattern.sub("", reply).strip()
