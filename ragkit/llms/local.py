"""This provider runs a small chat model in the process, with no PyTorch, key or server."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from typing import Literal, Unpack

from ragkit.core.answers import Usage
from ragkit.core.errors import ConfigError, ContextWindowError, ParseError
from ragkit.core.events import Draft
from ragkit.core.messages import ModelInput, ToolCall, as_messages
from ragkit.inference.decoder.architecture import DecoderArchitecture
from ragkit.inference.decoder.engine import Completion, Engine, shared_engine
from ragkit.inference.decoder.loading import download_size, find_checkpoint, is_on_this_machine
from ragkit.inference.decoder.sampling import Sampler
from ragkit.llms import grammars
from ragkit.llms.local_tools import CALL_START, MAYBE_CALL_START, CallFormat, call_grammar
from ragkit.llms.model import Model
from ragkit.llms.options import Settings
from ragkit.llms.requests import (
    SMALL_MODEL_PARAMETERS,
    Ending,
    Generation,
    Request,
    Style,
    Traits,
    parse_tool_call,
)
from ragkit.system.threads import Lazy, thread_count

_DEFAULT_WINDOW = 4096  # On a CPU, reading this many tokens takes minutes already.
_BITS = {"int4": 4, "int8": 8, "float32": 32}
_SAMPLING_FIELDS = ("top_p", "top_k", "seed")


class LocalModel(Model):
    """This model comes from a hub name or a folder. It is greedy unless `temperature` is above 0.

    Args:
        model: The hub name or the folder.
        precision: The weights' size. The default, `int8`, reads fastest and is all but exact.
            `int4` takes two thirds of its memory.
        threads: How many cores to use. By default, all that this process may.
    """

    def __init__(
        self,
        model: str,
        *,
        precision: Literal["int4", "int8", "float32"] | None = None,
        threads: int | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        settings["concurrency"] = settings.get("concurrency") or 1  # One call has all the cores.
        super().__init__(f"local:{model}", **settings)
        if precision not in (None, *_BITS):
            raise ConfigError(f"precision is 'int4', 'int8' or 'float32', not {precision!r}.")
        self._precision, self._threads = precision or "int8", thread_count(threads)
        self._name_or_folder = model
        self._checkpoint = Lazy(lambda: find_checkpoint(model))
        self._architecture = Lazy(lambda: DecoderArchitecture.of(self._checkpoint()))

    def traits(self) -> Traits:
        is_chat = bool(self._engine.template.source)
        style: Style = "small" if self._is_small else "chat"
        return Traits(
            context_window=_DEFAULT_WINDOW,
            largest_window=self._architecture().positions,
            style=style if is_chat else "completion",
            calls_tools=is_chat,
            enforces="grammar",
            needs_constraints=is_chat,
        )

    def count_tokens(self, text: str) -> int:
        return len(self._engine.encode(self._engine.escape(text)))

    def count_prompt(self, prompt: ModelInput) -> int:
        return len(self._encode(self._prepare_request(self.options.saying(as_messages(prompt)))))

    def generate(self, request: Request) -> Generation:
        if unknown := sorted(request.extra.keys() - _SAMPLING_FIELDS):
            raise ConfigError(f"{self.name} takes top_p, top_k and seed, and not {unknown[0]}.")
        if request.tool_choice == "none":
            request = replace(request, tools=())
        prompt, completion, calls = self._encode(request), Completion(), []
        with self._engine.lock:
            if request.tools:
                calls = yield from self._write_with_tools(request, completion)
            else:
                yield from self._write(request, prompt, _grammar_of(request), completion)
        return Ending(
            finish_reason="length" if completion.is_cut else "stop",
            tool_calls=calls,
            usage=Usage(calls=1, input_tokens=len(prompt), output_tokens=completion.tokens),
        )

    @property
    def _is_small(self) -> bool:
        return self._architecture().parameters < SMALL_MODEL_PARAMETERS

    @property
    def _engine(self) -> Engine:
        return shared_engine(self._checkpoint(), _BITS[self._precision], self._threads)

    def _load(self) -> None:
        self._engine.network()

    def _needs_download(self) -> bool:
        return not is_on_this_machine(self._name_or_folder, _BITS[self._precision])

    def _download_size(self) -> int:
        return download_size(self._checkpoint()) if self._needs_download() else 0

    def _identity(self) -> str:
        return f"{self.name} {self._checkpoint().cache.name} {self._precision}"

    def _prepare_request(self, request: Request) -> Request:
        if self._engine.template.source:
            return request
        return replace(request.as_completion(self.name), schema=request.schema)

    def _encode(self, request: Request, reply_so_far: str = "") -> list[int]:
        engine = self._engine
        if not engine.template.source:
            return engine.encode(engine.escape(request.text), add_special_tokens=True)
        call_format = CallFormat.of(engine.template.source)
        turns = call_format.turns(request.messages, request.tools, engine.escape)
        tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
        rendered = engine.template.render(turns, tools if tools and call_format.is_native else None)
        return engine.encode(rendered + reply_so_far)

    def _write(
        self, request: Request, prompt: list[int], grammar: str | None, completion: Completion
    ) -> Generator[str | Draft, None, None]:
        if (room := self.context_window - len(prompt)) < 1:
            raise ContextWindowError(
                f"The prompt has {len(prompt):,} tokens, and the window of {self.name} is "
                f"{self.context_window:,}. Shorten it, or raise context_window=."
            )
        cap = min(request.max_tokens or self.reply_room, completion.tokens + room)
        sampler = Sampler(request.temperature or 0, **request.extra)
        for piece in self._engine.write(prompt, cap, sampler, grammar, completion):
            yield piece or Draft("")

    def _write_with_tools(
        self, request: Request, completion: Completion
    ) -> Generator[str | Draft, None, list[ToolCall]]:
        """Let the model write freely until it begins a call, and then constrain that call."""
        said, choice = "", request.tool_choice
        if choice in (None, "auto"):
            pieces = self._write(request, self._encode(request), None, completion)
            with closing(pieces):
                said, is_calling = yield from _until_a_call(pieces)
            if not is_calling:
                return []
        tools = [tool for tool in request.tools if tool.name == choice] or request.tools
        prompt = self._encode(request, said + CallFormat.of(self._engine.template.source).opening)
        written = ""
        for piece in self._write(request, prompt, call_grammar(tools), completion):
            written += piece if isinstance(piece, str) else ""
            yield Draft(piece) if isinstance(piece, str) else piece
        if completion.is_cut:
            raise ParseError("The call was cut at the token limit. It must be shorter.", written)
        call = json.loads(written)
        return [parse_tool_call(call["name"], call["arguments"], "")]


def _grammar_of(request: Request) -> str | None:
    if request.grammar or request.schema is None:
        return request.grammar
    return grammars.one_of([grammars.json_value(request.schema)])


def _until_a_call(pieces: Iterator[str | Draft]) -> Generator[str | Draft, None, tuple[str, bool]]:
    """Pass a reply on, holding back what may begin a call. Return it, and whether a call began."""
    text, passed = "", 0
    for piece in pieces:
        text += piece if isinstance(piece, str) else ""
        call = CALL_START.search(text, passed)
        held = call or MAYBE_CALL_START.search(text, passed)
        end = held.start() if held else len(text)
        yield text[passed:end] or Draft("")
        if call:
            return text[:end], True
        passed = end
    yield text[passed:]
    return text, False
