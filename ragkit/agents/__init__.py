"""An agent is one loop that asks a model and runs its tools. Seven kinds differ in how they ask."""

from ragkit.agents.agent import Agent
from ragkit.agents.builtin_kinds import agent_parser
from ragkit.agents.kind import Action, AgentKind, Decision
from ragkit.agents.results import AgentResult, Step

__all__ = ["Action", "Agent", "AgentKind", "AgentResult", "Decision", "Step", "agent_parser"]
