"""This is the interface to language models. A provider writes `generate` and inherits the rest."""

import copy
import json
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, Unpack, get_args

from ragkit.core.errors import ConfigError, ContextWindowError, ModelError, require_count
from ragkit.core.events import ModelFinished, ModelStarted, Notice, Retrying, Run, TextDelta
from ragkit.core.messages import Message, ModelInput, Reply, as_messages, content
from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_in_background
from ragkit.core.tokens import estimate_tokens
from ragkit.core.turns import Turn
from ragkit.http.client import DEFAULT_RETRIES
from ragkit.http.errors import TransientError, UnreachableError, WindowExceededError, retry_delay
from ragkit.llms.options import Options, Settings, with_options
from ragkit.llms.requests import Described, Generation, Request, Style, ToolSpec, Traits
from ragkit.llms.schemas import JsonSchema
from ragkit.llms.streaming import BrokenReplyError, ThinkingHabit, stream_reply
from ragkit.system.threads import Lazy

_TOKENS_PER_MESSAGE = 8
_DEFAULT_REPLY_TOKENS = 1024
_SHORT_REPLY_TOKENS = 256
_CONSTRAINED_REPLY_TOKENS = 512  # Such a reply has its quotations too, and they must not be cut.
_THINKING_REPLY_TOKENS = 4096
_TOLD_WAITS = 6  # By default, a wait that the server names is kept this many times in a row.
_OPENS_THINK_TAG = re.compile(r"thinking|qwq|\br1\b", re.I)


@dataclass
class _Learned:
    """This is what calls have shown of a model. Its bound copies share it."""

    habit: ThinkingHabit
    window: int | None = None
    thinks_first: bool = False
    replies: int = 0


class Model(Runnable[ModelInput, Reply]):
    """A model takes a text, a prompt value or a list of messages, and gives a `Reply`.

    Get one from `get_model`, or subclass it and write `generate`.

    Args:
        name: The name by which events and errors refer to it.
        **settings: Those under Settings.

    Settings:
        temperature, max_tokens, stop: These are sent with each call. ragkit applies `stop` too,
            as not every server does.
        schema: A Pydantic model, a dataclass or a JSON schema for the reply.
        extra: Fields of the provider's own, such as `{"top_p": 0.9}`.
        context_window, style: These replace what the provider reports.
        retries: How often a call is repeated after a transient failure: no connection, a timeout,
            or status 408, 409, 429 or 5xx. The default is 2, or 6 if the server says how long to
            wait. A wait of over two minutes is an error at once, and so is a reply that breaks off
            after its first text.
        concurrency: The most calls at once. It is 4 for Ollama, and 1 for `local` and `hf:`.
        fallback: A model to ask when this one fails.
        cache: A SQLite file, in which replies are kept for repeated requests.

    Raises:
        ConfigError: A setting is unknown or invalid.
    """

    def __init__(self, name: str, **settings: Unpack[Settings]) -> None:
        self.name = name
        self.concurrency = settings.pop("concurrency", None)
        self._window = settings.pop("context_window", None)
        self._style = settings.pop("style", None)
        self._told_waits = settings.get("retries", _TOLD_WAITS)
        self._retries = settings.pop("retries", DEFAULT_RETRIES)
        self._fallback = settings.pop("fallback", None)
        cache = settings.pop("cache", None)
        self.options = with_options(Request(), settings)
        require_count("retries", self._retries, least=0)
        for setting, value in (("context_window", self._window), ("concurrency", self.concurrency)):
            require_count(setting, 1 if value is None else value)
        if self._style not in (None, *get_args(Style)):
            raise ConfigError(f"style is 'chat', 'completion' or 'small', not {self._style!r}.")
        if self._fallback is not None:
            require_model(self._fallback)
        self._semaphore = threading.Semaphore(self.concurrency) if self.concurrency else None
        self._cache = None
        if cache is not None:
            from ragkit.llms.cache import ReplyCache  # Its cipher is slow to import.

            self._cache = ReplyCache(cache)
        self._cached_traits = Lazy(self.traits)
        self._learned = _Learned(ThinkingHabit(bool(_OPENS_THINK_TAG.search(name))))
        self._has_default_cap = False
        self._is_auto = False  # whether a library asks it only what code is not sure of

    # What a provider writes.

    @abstractmethod
    def generate(self, request: Request) -> Generation:
        """Make one call to the provider.

        Args:
            request: The messages and the options.

        Yields:
            The reply's text in pieces. The generator may return an `Ending`.

        Raises:
            ModelError: The reply did not come complete. A `TransientError` is retried.
        """

    def traits(self) -> Traits:
        """Return what the provider knows of the model. It is called once, when first needed."""
        return Traits()

    def count_tokens(self, text: str) -> int:
        """Count the tokens of a text.

        Args:
            text: Any text.

        Returns:
            The exact count where a tokenizer or the server gives it, and else an estimate that errs
            high.
        """
        return estimate_tokens(text)

    def count_prompt(self, prompt: ModelInput) -> int:
        """Count the tokens of a whole call.

        Args:
            prompt: A text, a prompt value or messages.

        Returns:
            The count, including the bound tools and the framing of each message.
        """
        parts = list(map(content, as_messages(prompt)))
        parts += (json.dumps(asdict(tool)) for tool in self.options.tools)
        return self.count_tokens("\n".join(parts)) + _TOKENS_PER_MESSAGE * len(parts)

    def _prepare_request(self, request: Request) -> Request:
        """Adapt a request to what this provider supports."""
        return request

    def _identity(self) -> str:
        """Return the name under which the cache keeps this model's replies."""
        return self.name

    # What every model has.

    @property
    def context_window(self) -> int:
        """This is the most tokens that one call may have."""
        traits = self._traits()
        window = self._window or traits.context_window
        return min(window, traits.largest_window or window, self._learned.window or window)

    @property
    def style(self) -> Style:
        """This names the kind of prompt that suits the model, for a prompt selector."""
        return self._style or self._traits().style

    @property
    def calls_tools(self) -> bool:
        """This is false if the model is known to have no native tool calls."""
        return self._traits().calls_tools

    @property
    def reply_room(self) -> int:
        """This is the number of tokens that a chain leaves for the reply."""
        return self.options.max_tokens or min(self.context_window // 4, _DEFAULT_REPLY_TOKENS)

    @property
    def prompt_room(self) -> int:
        """This is the number of tokens that a chain may fill with its prompt."""
        if self._traits().reply_shares_window:
            return self.context_window - self.reply_room
        return self.context_window

    def bind(self, **options: Unpack[Options]) -> Self:
        """Copy the model with other options.

        Args:
            **options: Any of `temperature`, `max_tokens`, `stop`, `schema` and `extra`.

        Returns:
            A copy that shares this model's concurrency limit, cache and connections.

        Raises:
            ConfigError: An option is unknown or invalid.
        """
        bound = copy.copy(self)
        bound.options = with_options(self.options, options)
        return bound

    def bind_tools(
        self,
        tools: Iterable[Described | Mapping[str, Any] | Iterable[Described]],
        *,
        choice: str | None = None,
    ) -> Self:
        """Copy the model with tools that it may call.

        Args:
            tools: Tools, toolkits, or dicts of `name`, `description` and `parameters`.
            choice: `auto`, `none`, `required` or the name of the tool to call.

        Returns:
            A copy whose replies may have `tool_calls`.

        Raises:
            ConfigError: A tool is malformed, two share a name, or `choice` is unknown.
        """
        toolkits = (
            t if isinstance(t, Iterable) and not isinstance(t, Mapping | str) else [t]
            for t in tools
        )
        specs = tuple(ToolSpec.of(tool) for kit in toolkits for tool in kit)
        names = [spec.name for spec in specs]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise ConfigError(f"Two tools are named {duplicates[0]}. Give each its own name.")
        if choice not in (None, "auto", "none", "required", *names):
            raise ConfigError(f"choice is auto, none, required or one of {names}, not {choice!r}.")
        bound = copy.copy(self)
        bound.options = replace(self.options, tools=specs, tool_choice=choice if specs else None)
        return bound

    def run(self, input: ModelInput, /) -> Run[Reply]:
        """Call the model, yielding events on the way."""
        if not (messages := as_messages(input)):
            raise ConfigError("A model needs at least one message, and got none.")
        return (yield from self._call_with_fallback(self.options.saying(messages)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _as_input(self, turn: Turn) -> ModelInput:
        if turn.values:
            raise ConfigError(
                f"A model alone has no use for {[*turn.values]}. Put a prompt before it."
            )
        return [*turn.history, Message("user", turn.text)]

    def _load(self) -> None:
        """Get ready for the first call, without making one."""
        self._traits()

    def _needs_download(self) -> bool:
        """Tell, with no call to any server, whether the first call may have to fetch the model."""
        return False

    def _download_size(self) -> int:
        """Return how many bytes the first call will fetch."""
        return 0

    @property
    def _is_constrained(self) -> bool:
        """This is true if chains and agents hold the model's replies to a schema or a grammar."""
        traits, style = self._traits(), self.style
        is_needed = style == "small" or (traits.needs_constraints and style == "chat")
        return is_needed and traits.enforces is not None

    def _held_to(self, *, schema: JsonSchema | None = None, grammar: str | None = None) -> Self:
        held = copy.copy(self)
        held.options = replace(self.options, schema=schema, grammar=grammar)
        return held

    def _with_short_replies(self) -> Self:
        """Cap the replies of a model that may go on until its window is full, unless they are."""
        if self.options.max_tokens:
            return self
        cap = _CONSTRAINED_REPLY_TOKENS if self._is_constrained else _SHORT_REPLY_TOKENS
        capped = self.bind(max_tokens=min(self.reply_room, cap))
        capped._has_default_cap = True
        return capped

    def _uncached(self) -> Self:
        fresh = copy.copy(self)
        fresh._cache = None
        return fresh

    def _traits(self) -> Traits:
        try:
            return self._cached_traits()
        except UnreachableError:  # the call itself will retry, fall back or say so
            return Traits()

    def _call_with_fallback(self, request: Request) -> Run[Reply]:
        try:
            return (yield from self._call_with_room_to_think(self._prepare_request(request)))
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
        return (yield from self._fallback._call_with_fallback(request))

    def _call_with_room_to_think(self, request: Request) -> Run[Reply]:
        """Make a call. If reasoning uses up a cap that ragkit set, make it with a higher one."""
        reply = None
        if not (self._has_default_cap and self._learned.thinks_first):
            reply = yield from self._call_with_retries(request)
        if reply is None or (self._has_default_cap and _is_cut_before_any_text(reply)):
            self._learned.thinks_first = True
            free = self.context_window - self.count_prompt(request.messages)
            cap = max(min(free, _THINKING_REPLY_TOKENS), request.max_tokens or 1)
            reply = yield from self._call_with_retries(replace(request, max_tokens=cap))
        if reply.finish_reason == "length":
            yield Notice(f"A reply of {self.name} ended early, at its token limit (max_tokens=).")
        return reply

    def _call_with_retries(self, request: Request) -> Run[Reply]:
        reply = self._cache and self._cache.get(self._identity(), request)
        if reply:
            yield ModelStarted(self.name, request.messages)
            if reply.text:
                yield TextDelta(reply.text)
            yield ModelFinished(self.name, request.messages, reply, 0)
        failures, replies_before = 0, self._learned.replies
        while not reply:
            try:
                # The semaphore must not wait for the stream's reader, who may be making another
                # call.
                call = self._call(request)
                reply = yield from run_in_background(call) if self._semaphore else call
            except WindowExceededError as error:
                self._learned.window = error.window or self._learned.window
                raise
            except TransientError as error:
                is_told = error.wait is not None
                # Under a rate limit, a call waits its turn for as long as others get through.
                if is_told and self._learned.replies > replies_before:
                    failures, replies_before = 0, self._learned.replies
                failures += 1
                wait = retry_delay(error, failures, self._told_waits if is_told else self._retries)
                yield Retrying(str(error), wait)
                time.sleep(wait)
        return reply

    def _call(self, request: Request) -> Run[Reply]:
        with self._semaphore or nullcontext():
            yield ModelStarted(self.name, request.messages)
            started = time.perf_counter()
            generation = self.generate(request)
            reply = yield from stream_reply(generation, request, self.name, self._learned.habit)
        self._learned.replies += 1
        if self._cache:
            self._cache.put(self._identity(), request, reply)
        yield ModelFinished(self.name, request.messages, reply, time.perf_counter() - started)
        return reply


def _is_cut_before_any_text(reply: Reply) -> bool:
    return reply.finish_reason == "length" and not reply.text.strip()


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        example = model if isinstance(model, str) else "ollama:NAME"
        raise ConfigError(f'Expected a model, such as get_model("{example}"), not {model!r}.')
