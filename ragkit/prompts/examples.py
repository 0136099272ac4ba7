"""An example selector picks a few-shot template's examples for the input at hand."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Protocol

from ragkit.core.errors import ConfigError, require_count
from ragkit.core.tokens import estimate_tokens
from ragkit.embeddings.diversity import maximal_marginal_relevance, require_diversity
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.prompts.base import Prompt, Values, format_value
from ragkit.prompts.templates import as_prompt
from ragkit.system.threads import Lazy


class ExampleSelector(Protocol):
    """A few-shot template takes any object with this method."""

    def select_examples(self, values: Values, /) -> Sequence[Values]:
        """Return the examples to show for these input values."""


class LengthExampleSelector:
    """This selector takes the first examples, as many as fit beside the input's values.

    Args:
        examples: The examples, each a dict of values.
        example_prompt: The prompt by which an example is measured.
        max_tokens: The budget for the examples and the input.
        count_tokens: The token counter. The default is an estimate.
    """

    def __init__(
        self,
        examples: Iterable[Values],
        example_prompt: Prompt | str,
        *,
        max_tokens: int,
        count_tokens: Callable[[str], int] = estimate_tokens,
    ) -> None:
        require_count("max_tokens", max_tokens)
        self._examples, self._max_tokens, self._count = list(examples), max_tokens, count_tokens
        texts = (as_prompt(example_prompt).format(**example) for example in self._examples)
        self._totals = list(accumulate(map(count_tokens, texts)))

    def select_examples(self, values: Values, /) -> list[Values]:
        """Return the first examples that fit beside these input values."""
        room = self._max_tokens - self._count(" ".join(map(format_value, values.values())))
        return self._examples[: sum(total <= room for total in self._totals)]


class SimilarityExampleSelector:
    """This selector takes the examples that are nearest to the input, nearest first.

    Args:
        examples: The examples, each a dict of values.
        k: The number to take.
        embedder: An embedder or its name.
        input_keys: The keys to compare by. By default, those that the input and examples share.
    """

    def __init__(
        self,
        examples: Iterable[Values],
        *,
        k: int = 4,
        embedder: EmbedderChoice | None = None,
        input_keys: Sequence[str] | None = None,
    ) -> None:
        require_count("k", k)
        self._examples, self._k, self._keys = list(examples), k, input_keys
        self._embedder = Lazy(
            lambda: get_embedder() if embedder is None else get_embedder(embedder)
        )
        self._vectors: dict[tuple[str, ...], Vectors] = {}

    def select_examples(self, values: Values, /) -> list[Values]:
        """Return the examples that are nearest to these input values."""
        if not self._examples:
            return []
        shared = [key for key in values if all(key in example for example in self._examples)]
        keys = tuple(self._keys or sorted(shared))
        if not keys or not set(keys) <= set(shared):
            raise ConfigError(
                f"The input has {list(values)}, and the examples {list(self._examples[0])}. "
                "To be compared, they must share their input_keys."
            )
        embedder = self._embedder()
        if keys not in self._vectors:
            texts = [_text(example, keys) for example in self._examples]
            rows = embedder.embed_documents(texts)
            self._vectors[keys] = unit_vectors(rows, len(texts), embedder.name)
        query = unit_vectors(embedder.embed_query(_text(values, keys)), 1, embedder.name).ravel()
        vectors = self._vectors[keys]
        return [self._examples[index] for index in self._pick(vectors, (vectors @ query).tolist())]

    def _pick(self, vectors: Vectors, cosines: list[float]) -> list[int]:
        return sorted(range(len(cosines)), key=lambda index: -cosines[index])[: self._k]


class MMRExampleSelector(SimilarityExampleSelector):
    """This selector takes examples that are near the input and unlike each other.

    Args:
        examples, k, embedder, input_keys: As for `SimilarityExampleSelector`.
        diversity: From 0 for the nearest examples, to 1 for the most varied.
    """

    def __init__(
        self,
        examples: Iterable[Values],
        *,
        k: int = 4,
        diversity: float = 0.5,
        embedder: EmbedderChoice | None = None,
        input_keys: Sequence[str] | None = None,
    ) -> None:
        require_diversity(diversity)
        super().__init__(examples, k=k, embedder=embedder, input_keys=input_keys)
        self._diversity = diversity

    def _pick(self, vectors: Vectors, cosines: list[float]) -> list[int]:
        return maximal_marginal_relevance(vectors, cosines, self._k, self._diversity)


def _text(values: Values, keys: Sequence[str]) -> str:
    return "\n".join(format_value(values[key]) for key in keys)
