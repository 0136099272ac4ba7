"""An engine continues a prompt, token by token. A process has one for each model."""

import codecs
import functools
import os
import re
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragkit.core.cancellation import current_cancellation
from ragkit.core.errors import ModelError
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.decoder.architecture import DecoderArchitecture
from ragkit.inference.decoder.chat_template import ChatTemplate
from ragkit.inference.decoder.drafting import DraftReader
from ragkit.inference.decoder.loading import load_session
from ragkit.inference.decoder.network import Network
from ragkit.inference.decoder.sampling import Constraint, Sampler
from ragkit.inference.tokenizer import load_tokenizer
from ragkit.system.threads import Lazy

_PROMPT_BATCH = 128  # A prompt is read so many tokens at a time, and can be cancelled in between.


@dataclass
class Completion:
    """This counts a reply's tokens as it is written. `is_cut` stays true if it met its cap."""

    tokens: int = 0
    is_cut: bool = True


class Engine:
    """The weights load on first use. Hold `lock` for as long as a call to `write` lasts."""

    def __init__(self, checkpoint: Checkpoint, bits: int, threads: int) -> None:
        self.architecture = architecture = DecoderArchitecture.of(checkpoint)
        self.template, self.lock = ChatTemplate(checkpoint), threading.Lock()
        self.network = Lazy(
            lambda: Network(load_session(checkpoint, architecture, bits, threads), architecture)
        )
        self._tokenizer = tokenizer = load_tokenizer(checkpoint)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._ends = _end_tokens(checkpoint, tokenizer, self.template)
        added = tokenizer.get_added_tokens_decoder()
        self._special = {id: token.content for id, token in added.items() if token.special}
        marks = (it.content for it in added.values() if it.special or "tool_" in it.content)
        self._special_text = re.compile("|".join(map(re.escape, marks)) or "(?!)")
        self._vocabulary = Lazy(self._make_vocabulary)

    def encode(self, text: str, *, add_special_tokens: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)

    def escape(self, text: str) -> str:
        """Break up special tokens, since `<|im_end|>` in a document must not end a turn."""
        return self._special_text.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def write(
        self,
        prompt: Sequence[int],
        max_tokens: int,
        sampler: Sampler,
        grammar: str | None,
        completion: Completion,
    ) -> Generator[str, None, None]:
        """Yield the reply in pieces, and an empty one for each batch of the prompt that is read."""
        network, vocabulary = self.network(), self._vocabulary()
        constraint = Constraint(vocabulary, grammar) if grammar else None
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        unread, reader = list(prompt[network.rewind(prompt) :]), DraftReader(network)
        first = completion.tokens
        new = constraint.accept(None) if constraint else []
        while True:
            is_complete = constraint is not None and constraint.is_complete
            room = max_tokens - completion.tokens
            completion.tokens += len(new[:room])
            # The vocabulary marks a special token's bytes with 0xFF, which is no part of UTF-8.
            yield decode(vocabulary.decode_bytes(new[:room]).replace(b"\xff", b""))
            if is_complete or len(new) >= room:
                completion.is_cut = not is_complete or len(new) > room
                return
            logits = yield from _read_in_batches(reader, [*unread, *new])
            unread = []
            if constraint:
                constraint.mask(logits)
            else:
                self._rule_out_strays(logits, is_first=completion.tokens == first)
            if (token := sampler.choose(logits)) in self._ends:
                completion.is_cut = False
                return
            new = [token, *(constraint.accept(token) if constraint else ())]

    def _rule_out_strays(self, logits: Any, *, is_first: bool) -> None:
        """Rule out an empty reply, and any special token that neither ends it nor calls a tool."""
        strays = [
            id
            for id, text in self._special.items()
            if id not in self._ends and "tool_call" not in text
        ]
        logits[
            [id for id in (*strays, *(self._ends if is_first else ())) if id < len(logits)]
        ] = -np.inf
        logits[self._tokenizer.get_vocab_size() :] = -np.inf

    def _make_vocabulary(self) -> Any:
        from llguidance import LLTokenizer

        size = max(self.architecture.vocabulary, self._tokenizer.get_vocab_size())
        return LLTokenizer(self._tokenizer.to_str(), n_vocab=size, eos_token=self._ends[0])


def _read_in_batches(reader: DraftReader, tokens: list[int]) -> Generator[str, None, Any]:
    """Return the logits after the last token. Between batches, the caller can stop the run."""
    while True:
        if (cancellation := current_cancellation.get()) and cancellation.requested:
            raise ModelError("The call was cancelled.")
        batch, tokens = tokens[:_PROMPT_BATCH], tokens[_PROMPT_BATCH:]
        if not tokens:
            return reader.read(batch)
        reader.read(batch, drafts=False)
        yield ""


def shared_engine(checkpoint: Checkpoint, bits: int, threads: int) -> Engine:
    """Return this process's one engine. A forked child loads its own, as it lacks the threads."""
    return _engine_of_process(checkpoint, bits, threads, os.getpid())


@functools.cache
def _engine_of_process(checkpoint: Checkpoint, bits: int, threads: int, process: int) -> Engine:
    return Engine(checkpoint, bits, threads)


def _end_tokens(checkpoint: Checkpoint, tokenizer: Any, template: ChatTemplate) -> list[int]:
    """Return the tokens that end a reply, with the one that the template uses first."""
    ends = [tokenizer.token_to_id(template.special_tokens.get("eos_token", ""))]
    for file in ("generation_config.json", "config.json"):
        given = checkpoint.read_json(file).get("eos_token_id")
        ends += given if isinstance(given, list) else [given]
    if not (known := [id for id in dict.fromkeys(ends) if id is not None]):
        raise ModelError(
            f"{checkpoint.name} names no token that ends a reply. Choose a chat model."
        )
    return known
