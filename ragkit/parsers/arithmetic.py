"""An arithmetic expression is worked out by walking its syntax tree, and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

Number = int | float

_MAX_EXPRESSION_LENGTH = 1000
_MAX_DIGITS = 1000
_TYPED_OPERATORS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "\n": " "})


def _power(base: Number, exponent: Number) -> Any:
    if abs(base) > 1 and exponent * math.log10(abs(base)) > _MAX_DIGITS:
        raise OverflowError
    return base**exponent


def _round(number: Number, digits: int = 0) -> Number:
    """Round a half away from zero, as people do. Python would round it to the even digit."""
    scale = Fraction(10) ** operator.index(digits)
    size = math.floor(abs(Fraction(str(number))) * scale + Fraction(1, 2)) / scale
    return (float(size) if digits > 0 else int(size)) * (-1 if number < 0 else 1)


def _bounded(function: Callable[..., Any], place: int, bound: int) -> Callable[..., Any]:
    def guarded(*arguments: Number) -> Any:
        if len(arguments) > place and abs(arguments[place]) > bound:
            raise OverflowError
        return function(*arguments)

    return guarded


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(math, name)
        for name in "sqrt exp log log2 log10 sin cos tan asin acos atan floor ceil".split()
    },
    "ln": math.log,
    "abs": abs,
    "min": min,
    "max": max,
    "pow": _power,
    "round": _bounded(_round, 1, 100),
    "factorial": _bounded(math.factorial, 0, _MAX_DIGITS),
}
_CONSTANTS = {"pi": math.pi, "e": math.e}


def evaluate(expression: str) -> Number:
    """Return an expression's value.

    Raises:
        ValueError: It is not arithmetic, or has no value.
        OverflowError: Its value is too large.
    """
    if len(expression) > _MAX_EXPRESSION_LENGTH:
        raise ValueError(f"it is over {_MAX_EXPRESSION_LENGTH} characters long")
    if re.search(r"%\s*[-+]", expression):
        raise ValueError("% is the remainder, so write a percentage as /100")
    try:
        tree = ast.parse(expression.translate(_TYPED_OPERATORS).strip(" ="), mode="eval")
        value = _evaluate(tree.body)
    except SyntaxError as error:
        raise ValueError(error.msg) from None
    except (TypeError, ZeroDivisionError, RecursionError, MemoryError) as error:
        raise ValueError(str(error)) from None
    return value if isinstance(value, int) else float(f"{value:.15g}")  # 0.1 + 0.2 is 0.3


def _evaluate(node: ast.expr) -> Number:
    value: Any
    match node:
        case ast.Constant(number) if type(number) in (int, float):
            value = number
        case ast.Name(name) if name in _CONSTANTS:
            value = _CONSTANTS[name]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            value = _OPERATORS[type(sign)](_evaluate(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            value = _OPERATORS[type(sign)](_evaluate(left), _evaluate(right))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*map(_evaluate, arguments))
        case ast.Tuple():
            raise ValueError("write numbers with no commas")
        case _:
            raise ValueError(f"{ast.unparse(node)} is not a number or arithmetic")
    if not isinstance(value, Number):
        raise ValueError("the result is not a real number")
    if abs(value) >= 10**_MAX_DIGITS:
        raise OverflowError
    return value
