"""These functions write the pieces of a grammar, by which a local model's reply is constrained.

The language is llguidance's dialect of Lark.
"""

import functools
import json
from collections.abc import Iterable

from ragkit.llms.schemas import JsonSchema

# Free white space would let a model pad its JSON for ever. What cannot be enforced is passed over.
_JSON_OPTIONS = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "lenient": True,
}


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def json_value(schema: JsonSchema) -> str:
    """Return an expression for JSON that is valid under a schema."""
    return f"%json {json.dumps({**_close_objects(schema), 'x-guidance': _json_options()})}"


def one_of(choices: Iterable[str]) -> str:
    """Return the grammar of a reply that matches any of these expressions."""
    rules = [f"choice{number}: {choice}" for number, choice in enumerate(choices)]
    return "\n".join([f"start: {' | '.join(f'choice{n}' for n in range(len(rules)))}", *rules])


def _close_objects(schema: JsonSchema) -> JsonSchema:
    """Allow an object only the properties that it lists, unless it says otherwise."""
    closed = {"additionalProperties": False, **schema} if "properties" in schema else {**schema}
    for key in closed.keys() & {"properties", "$defs"}:
        parts = closed[key].items()
        closed[key] = {
            name: _close_objects(it) if isinstance(it, dict) else it for name, it in parts
        }
    if isinstance(closed.get("items"), dict):
        closed["items"] = _close_objects(closed["items"])
    return closed


@functools.cache
def _json_options() -> dict[str, object]:
    r"""Allow `\u00d7` for `×`, as some models write it, unless llguidance is too old for that."""
    from llguidance import LLMatcher

    options = {**_JSON_OPTIONS, "json_allow_general_unicode_escapes": True}
    error = LLMatcher.validate_grammar(f"start: %json {json.dumps({'x-guidance': options})}")
    return _JSON_OPTIONS if error else options
