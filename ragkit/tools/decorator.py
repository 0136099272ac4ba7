"""`tool` makes a tool from a function's type hints and docstring, or from a chain."""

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


class _ToolFlags(TypedDict, total=False):
    side_effects: bool
    repeatable: bool


@overload
def tool(
    work: Wrappable, /, *, name: str = ..., description: str = ..., **marks: Unpack[_ToolFlags]
) -> Tool: ...
@overload
def tool(
    *, name: str = ..., description: str = ..., **marks: Unpack[_ToolFlags]
) -> Callable[[Wrappable], Tool]: ...
def tool(
    work: Wrappable | None = None,
    /,
    *,
    name: str = "",
    description: str = "",
    **marks: Unpack[_ToolFlags],
) -> Tool | Callable[[Wrappable], Tool]:
    """Make a tool. It can be used as `@tool`, as `@tool(...)` or as a call.

    Args:
        work: A sync or async function, a chain, or a tool to rename. A chain's arguments are its
            prompt's variables, or `input`.
        name: The tool's name. The default is the function's, and a chain needs one.
        description: What the model is told of it. The default is the function's docstring.
        **marks: `side_effects` and `repeatable`, as for `Tool`.

    Returns:
        The tool, or a decorator if `work` is not given.

    Raises:
        ConfigError: A name or a description is missing, or an argument has no JSON form.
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
    """This tool can still be called as the function that it was made from."""

    def __init__(
        self, function: Callable[..., Any], name: str, description: str, marks: _ToolFlags
    ) -> None:
        original = function.func if isinstance(function, functools.partial) else function
        docstring, name = inspect.getdoc(original) or "", name or getattr(original, "__name__", "")
        schema_model = OutputSchema(_arguments_model(function, original, docstring))
        self._function = function
        description = description or _SECTION.split(docstring)[0]
        super().__init__(
            name, description, _without_titles(schema_model.schema), self._call, **marks
        )
        self._schema = schema_model

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def _call(self, arguments: Arguments) -> Any:
        return self._function(**{name.removesuffix("_"): v for name, v in arguments.items()})


def _arguments_model(function: Callable[..., Any], original: Any, docstring: str) -> type[Any]:
    """Build a Pydantic model. Its fields end in `_`, so that one may be called `json`."""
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
                about = (
                    {"description": text}
                    if (text := _argument_description(name, docstring))
                    else {}
                )
                default = ... if parameter.default is parameter.empty else parameter.default
                field = Field(alias=name, **about)  # type: ignore[call-overload]
                inferred = type(default) if isinstance(default, str | int | float) else Any
                fields[f"{name}_"] = (Annotated[hints.get(name, inferred), field], default)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
        return create_model("Arguments", __config__=config, **fields)
    except (PydanticUserError, NameError, TypeError) as error:
        raise ConfigError(
            f"The arguments of {original!r} have no JSON form ({str(error).splitlines()[0]}). "
            "Use plain types, dataclasses or Pydantic models."
        ) from error


def _argument_description(name: str, docstring: str) -> str:
    """Find an argument's description in a docstring of Google's, Sphinx's or NumPy's style."""
    sections = docstring[len(_SECTION.split(docstring)[0]) :]
    heading = rf"(?::param (?:\S+ )?{name}:|{name}(?: \(.*?\))?:|{name} :.*$)"
    found = re.search(rf"^( *){heading}(.*(?:\n\1 +\S.*)*)", sections, re.M)
    return " ".join(found[2].split()) if found else ""


def _without_titles(schema: JsonSchema) -> JsonSchema:
    """Remove Pydantic's titles, which only repeat the names and cost tokens."""

    def bare(part: JsonSchema) -> dict[str, Any]:
        return {key: value for key, value in part.items() if key != "title"}

    return bare(schema) | {"properties": {n: bare(p) for n, p in schema["properties"].items()}}
