"""Turns the conditions of `--where` into a filter."""

import json
import re
from collections.abc import Sequence

import click

from ragkit.core.filters import Where

_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(>=|<=|!=|==?|>|<)\s*([^=<>\s].*?)\s*")
_DATED = "[0-9][0-9][0-9][0-9]*"  # the text that a number bounds: a year or a date
_ORDERS = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}


def parse_where(conditions: Sequence[str] | None) -> Where | None:
    return {"$and": [_parse_condition(each) for each in conditions]} if conditions else None


def _parse_condition(condition: str) -> Where:
    from ragkit.loaders.metadata_table import parse_value

    if condition.lstrip().startswith("{"):
        try:
            return dict(json.loads(condition))
        except ValueError as error:
            raise click.BadParameter(f"not JSON ({error}).") from error
    if not (found := _CONDITION.fullmatch(condition)):
        raise click.BadParameter(
            f"{condition!r} is not NAME=VALUE, or the same with !=, <, <=, > or >=.",
        )
    name, sign, text = found.groups()
    # The shell has no types, so 2020 stands for the number and for the text.
    values = list(dict.fromkeys([parse_value(text), text]))
    if sign in _ORDERS:
        order = _ORDERS[sign]
        if type(values[0]) not in (int, float):
            return {name: {order: text}}
        return {"$or": [{name: {order: values[0]}}, {name: {order: text, "$glob": _DATED}}]}
    if "*" not in text and "?" not in text:
        return {name: {"$nin" if sign == "!=" else "$in": values}}
    if sign == "!=":
        raise click.BadParameter("a pattern goes with =, not with !=.")
    return {name: {"$glob": text}}
