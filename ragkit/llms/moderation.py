"""A moderation model guards what goes into a chain or comes out of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

from ragkit.core.answers import Answer
from ragkit.core.errors import RagkitError, require_count
from ragkit.core.events import Run
from ragkit.core.messages import Message, content
from ragkit.core.runnable import Pipe, Runnable
from ragkit.http.client import DEFAULT_RETRIES, ApiClient
from ragkit.http.endpoints import openai_endpoint

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class ModerationResult:
    """This is a moderation model's verdict on a text.

    Attributes:
        flagged: Whether the text was flagged.
        categories: The categories that it was flagged for.
        scores: The score of every category, from 0 to 1.
    """

    flagged: bool
    categories: list[str]
    scores: Mapping[str, float]


class FlaggedError(RagkitError):
    """A moderation model flagged a text. The error's `result` holds the verdict."""

    def __init__(self, result: ModerationResult) -> None:
        why = ", ".join(result.categories) or "no category given"
        super().__init__(f"Moderation flagged this text ({why}), so it was not passed on.")
        self.result = result


class Moderation(Runnable[Any, Any]):
    """This step passes its input on, unless a moderation model flags it or fails.

    Steps before it in a pipe stream no text, since that would be out before the verdict.

    Args:
        model: The moderation model's name.
        base_url, api_key: The server and its key. The defaults come from the environment.
        timeout: The longest that the server may be silent, in seconds.
        retries: How many times a request is repeated after a transient failure.
    """

    def __init__(
        self,
        model: str = "omni-moderation-latest",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        require_count("retries", retries, least=0)
        self._model, self._retries = model, retries
        self._client = ApiClient(openai_endpoint(base_url, api_key), model, timeout)

    def check(self, text: str) -> ModerationResult:
        """Ask for the verdict on a text.

        Args:
            text: The text to check.

        Returns:
            The verdict, whether or not the text is flagged.

        Raises:
            ModelError: The server fails.
        """
        response = self._client.post(
            "moderations", {"model": self._model, "input": text}, self._retries
        )
        with self._client.parsing_reply():
            (result,) = response["results"]
            return ModerationResult(
                bool(result["flagged"]),
                [name for name, on in (result.get("categories") or {}).items() if on],
                {k: v for k, v in (result.get("category_scores") or {}).items() if v is not None},
            )

    def guard(
        self, step: Runnable[A, B], *, input: bool = True, output: bool = True
    ) -> Runnable[A, B]:
        """Wrap a step in moderation.

        Args:
            step: The step to guard.
            input: Whether to check what goes in.
            output: Whether to check what comes out.

        Returns:
            A step that raises FlaggedError for a flagged text.
        """
        before = [self] if input else []
        after = [self] if output else []
        return Pipe(*before, step, *after)

    @property
    def _passes_through(self) -> bool:
        return True

    def run(self, input: Any, /) -> Run[Any]:
        yield from ()
        text = "\n".join(_extract_texts(input))
        if text.strip() and (result := self.check(text)).flagged:
            raise FlaggedError(result)
        return input


def _extract_texts(value: object) -> Iterator[str]:
    match value:
        case Message():
            yield content(value)
        case Answer():
            yield value.text
        case Mapping():
            yield from _extract_texts(list(value.values()))
        case list() | tuple() | set():
            for item in value:
                yield from _extract_texts(item)
        case _ if is_dataclass(value):
            yield from _extract_texts([getattr(value, field.name) for field in fields(value)])
        case _ if value is not None:
            yield str(value)
