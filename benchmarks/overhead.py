"""Times what ragkit itself adds to a model call, beside langchain-core in the same process.

pip install langchain-core && python benchmarks/overhead.py
"""

import itertools
import statistics
import timeit

import langchain_core.output_parsers
import langchain_core.prompts
from langchain_core.language_models import FakeListChatModel

from ragkit.chains import MapReduceChain
from ragkit.parsers import StrOutputParser
from ragkit.prompts import ChatPromptTemplate
from ragkit.testing import ScriptedModel

MESSAGES = [("system", "You answer in {language}."), ("human", "{input}")]
VALUES = {"language": "English", "input": "How long is parental leave?"}
REPLY = "It lasts 20 weeks."
CALLS, ROUNDS = 1000, 15


def pipes() -> tuple[float, float]:
    ours = ChatPromptTemplate.from_messages(MESSAGES) | ScriptedModel(itertools.repeat(REPLY))
    ours = ours | StrOutputParser()
    theirs = langchain_core.prompts.ChatPromptTemplate.from_messages(MESSAGES)
    theirs = (
        theirs
        | FakeListChatModel(responses=[REPLY])
        | langchain_core.output_parsers.StrOutputParser()
    )
    assert ours.invoke(VALUES) == theirs.invoke(VALUES) == REPLY
    rounds = [
        [
            timeit.timeit(lambda pipe=pipe: pipe.invoke(VALUES), number=CALLS)
            for pipe in (ours, theirs)
        ]
        for _ in range(ROUNDS)
    ]
    a, b = (statistics.median(seconds) / CALLS for seconds in zip(*rounds, strict=True))
    return a, b


def map_reduce(concurrency: int | None) -> float:
    chain = MapReduceChain(
        ScriptedModel(itertools.repeat(REPLY), delay=0.2), concurrency=concurrency
    )
    values = {"question": VALUES["input"], "documents": [f"Passage {n}." for n in range(16)]}
    return timeit.timeit(lambda: chain.invoke(values), number=1)


if __name__ == "__main__":
    ours, theirs = pipes()
    print(f"A pipe: {ours * 1e6:.0f} µs against {theirs * 1e6:.0f}: {ours / theirs:.3f}")
    parallel, serial = map_reduce(None), map_reduce(1)
    print(f"map-reduce: {parallel:.2f} s against {serial:.2f} in turn: {parallel / serial:.2f}")
