"""Picks the kind of agent for a name."""

from typing import Literal

from ragkit.agents.builtin_kinds import JsonChat, ReAct, SelfAsk, Xml
from ragkit.agents.kind import AgentKind, ToolCalls
from ragkit.core.errors import ConfigError

KindName = Literal["tools", "functions", "react", "structured-chat", "json-chat", "xml", "self-ask"]

_KINDS: dict[str, AgentKind] = {
    "tools": ToolCalls(parallel=True),
    "functions": ToolCalls(parallel=False),
    "react": ReAct(),
    "structured-chat": JsonChat(structured=True),
    "json-chat": JsonChat(structured=False),
    "xml": Xml(),
    "self-ask": SelfAsk(),
}


def agent_parser(kind: KindName) -> AgentKind:
    """A built-in kind, to end a pipe of your own with."""
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ConfigError(f"An agent's kind is one of {', '.join(_KINDS)}, not {kind!r}.")
    return _KINDS[kind]
