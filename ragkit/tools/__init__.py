"""A model can ask for tools to be run. `@tool` makes your own, and several are built in."""

from ragkit.tools.calculator import calculator
from ragkit.tools.decorator import tool
from ragkit.tools.documents.toolkit import DocumentToolkit
from ragkit.tools.openapi import OpenApiToolkit
from ragkit.tools.python import python_tool
from ragkit.tools.tables import TableToolkit
from ragkit.tools.tool import Tool, ToolError, Toolkit
from ragkit.tools.web import HttpToolkit, web_search

__all__ = [
    "DocumentToolkit",
    "HttpToolkit",
    "OpenApiToolkit",
    "TableToolkit",
    "Tool",
    "ToolError",
    "Toolkit",
    "calculator",
    "python_tool",
    "tool",
    "web_search",
]
