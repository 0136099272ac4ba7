"""The tools that find, read and query a library's documents.

`definitions` has each of them once. `toolkit` offers them to an agent, and `ragkit.server.mcp` to
an MCP client. Models see the docstrings of the tools, and of the classes that they return.
"""
