"""The MCP server offers a library to other agents as tools.

The docstrings of the tools, and of the classes that they return, are shown to those agents.
"""
