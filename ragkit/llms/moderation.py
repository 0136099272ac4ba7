"""A moderation model, as a guard on what goes into a chain or comes out of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

from ragkit.core.answers import Answer
from ragkit.core.errors import RagkitError, require_count
from ragkit.core.events import Run
from ragkit.core.messages import Message, content
from ragkit.core.runnable import Pipe, Runnable
from ragkit.http.addresses import openai_address
from ragkit.http.client import RETRIES, ApiClient

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class ModerationResult:
    """`categories` are those that were flagged. `scores` has all, from 0 to 1."""

    flagged: bool
    categories: list[str]
    scores: Mapping[str, float]


class FlaggedError(RagkitError):
    """A moderation model flagged a text."""

    def __init__(self, result: ModerationResult) -> None:
        why = ", ".join(result.categories) or "no category given"
        super().__init__(f"Moderation flagged this text ({why}), so it was not passed on.")
        self.result = result


class Moderation(Runnable[Any, Any]):
    """As a step, it passes its input on, or raises FlaggedError. If it fails, nothing passes.

    Steps before it in a pipe stream no text, as that would be out before the verdict.
    """

    def __init__(
        self,
        model: str = "omni-moderation-latest",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        retries: int = RETRIES,
    ) -> None:
        require_count("retries", retries, least=0)
        self._model, self._retries = model, retries
        self._server = ApiClient(openai_address(base_url, api_key), model, timeout)

    def check(self, text: str) -> ModerationResult:
        told = self._server.post(
            "moderations", {"model": self._model, "input": text}, self._retries
        )
        with self._server.understanding():
            (result,) = told["results"]
            return ModerationResult(
                bool(result["flagged"]),
                [name for name, on in (result.get("categories") or {}).items() if on],
                {k: v for k, v in (result.get("category_scores") or {}).items() if v is not None},
            )

    def guard(
        self, step: Runnable[A, B], *, input: bool = True, output: bool = True
    ) -> Runnable[A, B]:
        return Pipe(*[self] * input, step, *[self] * output)

    @property
    def _passes_through(self) -> bool:
        return True

    def run(self, input: Any, /) -> Run[Any]:
        yield from ()
        text = "\n".join(_texts_in(input))
        if text.strip() and (result := self.check(text)).flagged:
            raise FlaggedError(result)
        return input


def _texts_in(value: object) -> Iterator[str]:
    match value:
        case Message():
            yield content(value)
        case Answer():
            yield value.text
        case Mapping():
            yield from _texts_in(list(value.values()))
        case list() | tuple() | set():
            for item in value:
                yield from _texts_in(item)
        case _ if is_dataclass(value):
            yield from _texts_in([getattr(value, field.name) for field in fields(value)])
        case _ if value is not None:
            yield str(value)
