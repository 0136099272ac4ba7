"""The one interface to language models. A provider writes `generate`, and gets all the rest."""

import copy
import itertools
import json
import threading
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any, Self, Unpack, get_args

from ragkit.core.errors import ConfigError, ContextWindowError, ModelError, require_count
from ragkit.core.events import ModelFinished, ModelStarted, Notice, Retrying, Run, TextDelta
from ragkit.core.messages import Message, ModelInput, Reply, as_messages, content
from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_in_background
from ragkit.core.threads import Lazy
from ragkit.core.tokens import estimate_tokens
from ragkit.core.turns import Turn
from ragkit.http.client import RETRIES
from ragkit.http.errors import TransientError, UnreachableError, retry_delay
from ragkit.llms.cache import ReplyCache
from ragkit.llms.options import Options, Settings, with_options
from ragkit.llms.requests import Described, Generation, Request, Style, ToolSpec, Traits
from ragkit.llms.writing import BrokenReplyError, written

_TOKENS_AROUND_A_MESSAGE = 8
_USUAL_REPLY = 1024


class Model(Runnable[ModelInput, Reply]):
    """Takes a text, a prompt value or a list of messages, and gives a `Reply`."""

    def __init__(self, name: str, **settings: Unpack[Settings]) -> None:
        self.name = name
        self.concurrency = settings.pop("concurrency", None)
        self._window, self._style = (
            settings.pop("context_window", None),
            settings.pop("style", None),
        )
        self._retries, self._fallback = (
            settings.pop("retries", RETRIES),
            settings.pop("fallback", None),
        )
        cache = settings.pop("cache", None)
        self.options = with_options(Request(), settings)
        require_count("retries", self._retries, least=0)
        for setting, value in (("context_window", self._window), ("concurrency", self.concurrency)):
            require_count(setting, 1 if value is None else value)
        if self._style not in (None, *get_args(Style)):
            raise ConfigError(f"style is 'chat', 'completion' or 'small', not {self._style!r}.")
        if self._fallback is not None:
            require_model(self._fallback)
        self._slots = threading.Semaphore(self.concurrency) if self.concurrency else None
        self._cache = None if cache is None else ReplyCache(cache)
        self._told = Lazy(self.traits)

    # What a provider writes.

    @abstractmethod
    def generate(self, request: Request) -> Generation:
        """Yield the reply's text in pieces. Raise a ModelError unless the reply came whole."""

    def traits(self) -> Traits:
        """Asked once, when first needed."""
        return Traits()

    def count_tokens(self, text: str) -> int:
        """Exact where the tokenizer or the server tells. Else an estimate that errs high."""
        return estimate_tokens(text)

    def count_prompt(self, prompt: ModelInput) -> int:
        """The tokens of a whole call, with the bound tools and what frames each message."""
        parts = list(map(content, as_messages(prompt)))
        parts += (json.dumps(asdict(tool)) for tool in self.options.tools)
        return self.count_tokens("\n".join(parts)) + _TOKENS_AROUND_A_MESSAGE * len(parts)

    def _prepared(self, request: Request) -> Request:
        """The request as this provider can take it."""
        return request

    def _identity(self) -> str:
        """Whose replies the cache holds."""
        return self.name

    # What every model has.

    @property
    def context_window(self) -> int:
        traits = self._traits()
        window = self._window or traits.context_window
        return min(window, traits.largest_window or window)

    @property
    def style(self) -> Style:
        """Which of a prompt selector's prompts suits this model."""
        return self._style or self._traits().style

    @property
    def calls_tools(self) -> bool:
        """False if the model is known to have no native tool calls."""
        return self._traits().calls_tools

    @property
    def reply_room(self) -> int:
        """The tokens that a chain leaves for the reply."""
        return self.options.max_tokens or min(self.context_window // 4, _USUAL_REPLY)

    @property
    def prompt_room(self) -> int:
        """The tokens that a chain may fill."""
        return self.context_window - self.reply_room * self._traits().reply_shares_window

    def bind(self, **options: Unpack[Options]) -> Self:
        """A copy with other options. It shares this one's limit, cache and connections."""
        bound = copy.copy(self)
        bound.options = with_options(self.options, options)
        return bound

    def bind_tools(
        self,
        tools: Iterable[Described | Mapping[str, Any] | Iterable[Described]],
        *,
        choice: str | None = None,
    ) -> Self:
        """A copy that may call these. `choice` is `auto`, `none`, `required` or a tool's name."""
        kits = (
            t if isinstance(t, Iterable) and not isinstance(t, Mapping | str) else [t]
            for t in tools
        )
        specs = tuple(ToolSpec.of(tool) for kit in kits for tool in kit)
        names = [spec.name for spec in specs]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ConfigError(f"Two tools are named {twice[0]}. Give each its own name.")
        if choice not in (None, "auto", "none", "required", *names):
            raise ConfigError(f"choice is auto, none, required or one of {names}, not {choice!r}.")
        bound = copy.copy(self)
        bound.options = replace(self.options, tools=specs, tool_choice=choice if specs else None)
        return bound

    def run(self, input: ModelInput, /) -> Run[Reply]:
        if not (messages := as_messages(input)):
            raise ConfigError("A model needs at least one message, and got none.")
        return (yield from self._or_fallback(self.options.saying(messages)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _as_input(self, turn: Turn) -> ModelInput:
        if turn.values:
            raise ConfigError(
                f"A model alone has no use for {[*turn.values]}. Put a prompt before it."
            )
        return [*turn.history, Message("user", turn.text)]

    def _uncached(self) -> Self:
        fresh = copy.copy(self)
        fresh._cache = None
        return fresh

    def _traits(self) -> Traits:
        try:
            return self._told()
        except UnreachableError:  # the call itself will retry, fall back or say so
            return Traits()

    def _or_fallback(self, request: Request) -> Run[Reply]:
        try:
            return (yield from self._retried(self._prepared(request)))
        except ModelError as error:
            if self._fallback is None or isinstance(error, BrokenReplyError | ContextWindowError):
                raise
            yield Notice(f"{error} {self._fallback.name} was asked instead.")
        own = self._fallback.options
        request = replace(
            request,
            stop=(*request.stop, *own.stop),
            schema=request.schema or own.schema,
            max_tokens=own.max_tokens or request.max_tokens,
            temperature=own.temperature,
            extra=own.extra,
        )
        return (yield from self._fallback._or_fallback(request))

    def _retried(self, request: Request) -> Run[Reply]:
        reply = self._cache and self._cache.get(self._identity(), request)
        if reply:
            yield ModelStarted(self.name, request.messages)
            yield from [TextDelta(reply.text)] if reply.text else []
            yield ModelFinished(self.name, request.messages, reply, 0)
        failures = itertools.count(1)
        while not reply:
            try:
                # A slot must not wait for the stream's reader, who may be making another call.
                call = self._call(request)
                reply = yield from run_in_background(call) if self._slots else call
            except TransientError as error:
                wait = retry_delay(error, next(failures), self._retries)
                yield Retrying(str(error), wait)
                time.sleep(wait)
        if reply.finish_reason == "length":
            yield Notice(f"A reply of {self.name} ended early, at its token limit (max_tokens=).")
        return reply

    def _call(self, request: Request) -> Run[Reply]:
        with self._slots or nullcontext():
            yield ModelStarted(self.name, request.messages)
            started = time.perf_counter()
            reply = yield from written(self.generate(request), request, self.name)
        if self._cache:
            self._cache.put(self._identity(), request, reply)
        yield ModelFinished(self.name, request.messages, reply, time.perf_counter() - started)
        return reply


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        example = model if isinstance(model, str) else "ollama:NAME"
        raise ConfigError(f'Expected a model, such as get_model("{example}"), not {model!r}.')
