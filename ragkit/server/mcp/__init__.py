"""The MCP server offers a library to other agents as tools."""
