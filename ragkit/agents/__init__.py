"""Agents: one loop of asking a model and running its tools, for seven ways of asking."""

from ragkit.agents.agent import Agent
from ragkit.agents.factory import agent_parser
from ragkit.agents.kind import Action, AgentKind, Decision
from ragkit.agents.results import AgentResult, Step

__all__ = ["Action", "Agent", "AgentKind", "AgentResult", "Decision", "Step", "agent_parser"]
