"""Makes a tool of a function, by its type hints and docstring, or of a chain."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, TypedDict, Unpack, get_type_hints, overload

from ragkit.core.errors import ConfigError
from ragkit.core.runnable import Runnable
from ragkit.llms.schemas import JsonSchema, OutputSchema
from ragkit.tools.tool import Arguments, Tool

Wrappable = Callable[..., Any] | Runnable[Any, Any]

_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters|Returns|Raises):?$|:param |:return)", re.M)


class _Marks(TypedDict, total=False):
    side_effects: bool
    repeatable: bool


@overload
def tool(
    work: Wrappable, /, *, name: str = ..., description: str = ..., **marks: Unpack[_Marks]
) -> Tool: ...
@overload
def tool(
    *, name: str = ..., description: str = ..., **marks: Unpack[_Marks]
) -> Callable[[Wrappable], Tool]: ...
def tool(
    work: Wrappable | None = None,
    /,
    *,
    name: str = "",
    description: str = "",
    **marks: Unpack[_Marks],
) -> Tool | Callable[[Wrappable], Tool]:
    """A sync or async function as a tool, or a tool under another name. See `Tool` for the marks.

    A chain needs `name` and `description`. Its arguments are its prompt's variables, or `input`.
    """
    if work is None:
        return lambda work: tool(work, name=name, description=description, **marks)
    marks.setdefault("side_effects", getattr(work, "side_effects", False))
    marks.setdefault("repeatable", getattr(work, "repeatable", False))
    if isinstance(work, Tool):
        return Tool(
            name or work.name, description or work.description, work.parameters, work, **marks
        )
    if isinstance(work, Runnable):
        if not name:
            raise ConfigError(
                "A chain needs a name to be a tool: tool(chain, name=, description=)."
            )
        variables = work._variables_wanted()
        fields = {variable: {"type": "string"} for variable in variables or ["input"]}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        step = work if variables else (lambda arguments: arguments["input"]) | work
        return Tool(name, description, schema, step, **marks)
    if not callable(work):
        raise ConfigError(
            f"A tool is made of a function or a chain, not {work!r}. For a name, use name=."
        )
    return _FunctionTool(work, name, description, marks)


class _FunctionTool(Tool):
    """It can still be called as the function that it was."""

    def __init__(
        self, function: Callable[..., Any], name: str, description: str, marks: _Marks
    ) -> None:
        original = function.func if isinstance(function, functools.partial) else function
        docstring, name = inspect.getdoc(original) or "", name or getattr(original, "__name__", "")
        shape = OutputSchema(_arguments_model(function, original, docstring))
        self._function = function
        description = description or _SECTION.split(docstring)[0]
        super().__init__(name, description, _untitled(shape.schema), self._call, **marks)
        self._shape = shape

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def _call(self, arguments: Arguments) -> Any:
        return self._function(**{name.removesuffix("_"): v for name, v in arguments.items()})


def _arguments_model(function: Callable[..., Any], original: Any, docstring: str) -> type[Any]:
    """Each field's name ends in `_`, so that an argument may be called `json` or `schema`."""
    from pydantic import ConfigDict, Field, PydanticUserError, create_model

    fields: dict[str, Any] = {}
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    try:
        hints = get_type_hints(original, include_extras=True)
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ConfigError(f"A tool's arguments go by name, and {parameter} does not.")
            if name in ("self", "cls"):
                raise ConfigError("A method becomes a tool once it is bound: tool(thing.method).")
            if name not in fixed:
                about = {"description": text} if (text := _about(name, docstring)) else {}
                default = ... if parameter.default is parameter.empty else parameter.default
                field = Field(alias=name, **about)  # type: ignore[call-overload]
                usual = type(default) if isinstance(default, str | int | float) else Any
                fields[f"{name}_"] = (Annotated[hints.get(name, usual), field], default)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
        return create_model("Arguments", __config__=config, **fields)
    except (PydanticUserError, NameError, TypeError) as error:
        raise ConfigError(
            f"The arguments of {original!r} have no JSON form ({str(error).splitlines()[0]}). "
            "Use plain types, dataclasses or Pydantic models."
        ) from error


def _about(name: str, docstring: str) -> str:
    """From Google's `name: text`, Sphinx's `:param name: text` or NumPy's `name : type`."""
    sections = docstring[len(_SECTION.split(docstring)[0]) :]
    heading = rf"(?::param (?:\S+ )?{name}:|{name}(?: \(.*?\))?:|{name} :.*$)"
    found = re.search(rf"^( *){heading}(.*(?:\n\1 +\S.*)*)", sections, re.M)
    return " ".join(found[2].split()) if found else ""


def _untitled(schema: JsonSchema) -> JsonSchema:
    """Pydantic's titles only repeat the names, at a cost in tokens."""

    def bare(part: JsonSchema) -> dict[str, Any]:
        return {key: value for key, value in part.items() if key != "title"}

    return bare(schema) | {"properties": {n: bare(p) for n, p in schema["properties"].items()}}
