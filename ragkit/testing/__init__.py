"""Stand-ins for testing code that is built on ragkit."""

from ragkit.testing.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
