"""The calculator does arithmetic for a model. Nothing is evaluated as code."""

from ragkit.parsers.arithmetic import Number, evaluate
from ragkit.tools.decorator import tool
from ragkit.tools.tool import ToolError


@tool
def calculator(expression: str) -> Number:
    """Work out an arithmetic expression, such as (2 + 3) * 47^0.23 or sqrt(2).

    Args:
        expression: Numbers, + - * / % ^ and functions such as sqrt, log and round.
    """
    try:
        return evaluate(expression)
    except OverflowError:
        raise ToolError("The result is too large to work out.") from None
    except ValueError as error:
        raise ToolError(f"{expression[:80]!r} cannot be worked out: {error}.") from None
