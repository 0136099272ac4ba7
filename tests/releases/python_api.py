"""Describes the exported Python names in the lines of `records.py`."""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import textwrap
import typing
from inspect import Parameter

from releases.records import call_line, names_line

import ragkit

_OPERATORS = {
    f"__{name}__" for name in "add call contains enter exit getitem iter len or ror str".split()
}
_PYDANTIC_MEMBERS = {"model_config", "model_post_init"}  # which it adds to every model class


def public_modules():
    """Return the names of `ragkit` and of its modules that export something."""
    found = pkgutil.iter_modules(ragkit.__path__, "ragkit.")
    names = ["ragkit", *(module.name for module in found if "._" not in module.name)]
    return [name for name in names if hasattr(importlib.import_module(name), "__all__")]


def describe_module(name, *, compact=False):
    """Describe what a module exports. If `compact`, leave out what an exported base describes."""
    module = importlib.import_module(name)
    exported = {each: getattr(module, each) for each in module.__all__}
    nearby = {each: getattr(ragkit, each) for each in ragkit.__all__} | exported
    classes = {each: value for each, value in nearby.items() if inspect.isclass(value)}
    lines = [names_line("exports", exported)]
    for each, value in exported.items():
        if inspect.isclass(value):
            lines += describe_class(each, value, classes, compact=compact)
        elif inspect.isfunction(value):
            lines.append(describe_function(each, value))
    return lines


def describe_class(name, cls, exported, *, compact=False):
    """Describe a class's constructor, bases, attributes and methods."""
    bases = {each: base for each, base in exported.items() if base in cls.__mro__[1:]}
    builtin_bases = [base.__name__ for base in cls.__mro__[1:-1] if base.__module__ == "builtins"]
    described = {owner for base in bases.values() for owner in base.__mro__} if compact else ()
    owners = [owner for owner in cls.__mro__ if _package(owner) == _package(cls)]
    members = {each for owner in owners if owner not in described for each in _members(owner)}

    attributes, methods = [], []
    for member in sorted(each for each in members if each[0] != "_" or each in _OPERATORS):
        value = inspect.getattr_static(cls, member, None)
        is_method = inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)
        is_operator = member in _OPERATORS - {"__call__"}  # its parameters' names are no promise
        if is_method and not is_operator and member not in _field_names(cls):
            skip = 1 if inspect.isfunction(value) else 0
            methods.append(describe_function(f"{name}.{member}", getattr(cls, member), skip=skip))
        else:
            attributes.append(member)

    lines = _describe_constructor(name, cls, members)
    if bases or builtin_bases:
        lines.append(names_line(f"{name} bases", [*bases, *builtin_bases]))
    if attributes:
        lines.append(names_line(f"{name} attributes", attributes))
    return lines + methods


def describe_function(name, function, *, skip=0):
    """Describe a function's parameters, less the first `skip` of them."""
    by_kind = {}
    for parameter in list(inspect.signature(function).parameters.values())[skip:]:
        mark = "" if parameter.default is Parameter.empty else "?"
        by_kind.setdefault(parameter.kind, []).append(parameter.name + mark)
        if parameter.kind is Parameter.VAR_KEYWORD and (keys := _typed_keys(function, parameter)):
            del by_kind[parameter.kind]
            by_kind.setdefault(Parameter.KEYWORD_ONLY, []).extend(keys)

    items = []
    if Parameter.POSITIONAL_ONLY in by_kind:
        items += [*by_kind[Parameter.POSITIONAL_ONLY], "/"]
    items += by_kind.get(Parameter.POSITIONAL_OR_KEYWORD, [])
    if Parameter.VAR_POSITIONAL in by_kind:
        items.append("*args")
    elif Parameter.KEYWORD_ONLY in by_kind:
        items.append("*")
    items += by_kind.get(Parameter.KEYWORD_ONLY, [])
    if Parameter.VAR_KEYWORD in by_kind:
        items.append("**kwargs")
    return call_line(name, items)


def _describe_constructor(name, cls, members):
    if hasattr(cls, "model_fields"):  # pydantic's, less the fields of another package's base
        fields = {each: field for each, field in cls.model_fields.items() if each in members}
        items = [each if field.is_required() else f"{each}?" for each, field in fields.items()]
        return [call_line(name, ["*", *items])]
    if typing.Protocol in cls.__bases__:
        return []
    if inspect.isfunction(cls.__init__) and cls.__init__.__module__ != "typing":
        return [describe_function(name, cls.__init__, skip=1)]
    return [call_line(name, ["*args"] if issubclass(cls, BaseException) else [])]


def _typed_keys(function, parameter):
    """Return the keywords that `**settings: Unpack[Settings]` stands for, if it is so annotated."""
    annotation = parameter.annotation
    if isinstance(annotation, str) and "Unpack[" in annotation:
        annotation = eval(annotation, inspect.unwrap(function).__globals__)
    if typing.get_origin(annotation) is not typing.Unpack:
        return []
    (keys,) = typing.get_args(annotation)
    return sorted(keys.__required_keys__) + [f"{key}?" for key in sorted(keys.__optional_keys__)]


def _members(cls):
    """Return what a class's body defines, and what its `__init__` sets on `self`."""
    names = {*vars(cls), *inspect.get_annotations(cls)} - _PYDANTIC_MEMBERS
    constructor = vars(cls).get("__init__")
    if inspect.isfunction(constructor) and constructor.__code__.co_filename.endswith(".py"):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(constructor)))):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    names.add(name)
    return names


def _field_names(cls):
    return [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []


def _package(cls):
    return cls.__module__.partition(".")[0]
