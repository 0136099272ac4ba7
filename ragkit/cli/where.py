"""This module turns the conditions of `--where` into a filter."""

import json
import re
from collections.abc import Sequence

import click

from ragkit.core.filters import Where

_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(>=|<=|!=|==?|>|<)\s*([^=<>\s].*?)\s*")
_DATE_GLOB = "[0-9][0-9][0-9][0-9]*"  # a number is compared only with text that begins with a year
_COMPARISONS = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}


def parse_where(conditions: Sequence[str] | None) -> Where | None:
    """Return a filter that all the conditions must pass, or None if there are none."""
    return {"$and": [_parse_condition(each) for each in conditions]} if conditions else None


def _parse_condition(condition: str) -> Where:
    """Parse a comparison such as `year>=2020`, a pattern such as `source=a/*`, or JSON."""
    from ragkit.loaders.metadata_columns import parse_value

    if condition.lstrip().startswith("{"):
        try:
            return dict(json.loads(condition))
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"not JSON ({error}).") from error
    if not (match := _CONDITION.fullmatch(condition)):
        raise click.BadParameter(
            f"{condition!r} is not NAME=VALUE, or the same with !=, <, <=, > or >=.",
        )
    name, sign, text = match.groups()
    # The shell has no types, so 2020 stands for the number and for the text.
    values = list(dict.fromkeys([parse_value(text), text]))
    if sign in _COMPARISONS:
        operator = _COMPARISONS[sign]
        if type(values[0]) not in (int, float):
            return {name: {operator: text}}
        return {
            "$or": [{name: {operator: values[0]}}, {name: {operator: text, "$glob": _DATE_GLOB}}]
        }
    if "*" not in text and "?" not in text:
        return {name: {"$nin" if sign == "!=" else "$in": values}}
    if sign == "!=":
        raise click.BadParameter("a pattern goes with =, not with !=.")
    return {name: {"$glob": text}}
