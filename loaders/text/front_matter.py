"""Front matter is the YAML or TOML block at the top of a Markdown file."""

import functools
import re
from typing import Any

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?!\n)(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n+|\Z)", re.S)
_MAX_ALIASES = 20  # nested YAML aliases multiply: 81 of them make 400 million values
# By YAML 1.1's own rules, NO is false, 01234 is 668 and 12:30 is 750. Here they stay text.
_PLAIN = {
    "tag:yaml.org,2002:bool": re.compile(r"(true|false)$", re.I),
    "tag:yaml.org,2002:int": re.compile(r"-?(0|[1-9][0-9]*)$"),
    "tag:yaml.org,2002:float": re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+$"),
}


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the block's fields and the rest of the text, or raise ValueError if it is faulty."""
    import tomllib

    if found := _BLOCK.match(text):
        fields = tomllib.loads(found[2]) if found[1] == "+++" else _yaml(found[2])
        if isinstance(fields, dict):  # else it is prose between two rules
            return fields, text[found.end() :]
    return {}, text


def _yaml(text: str) -> object:
    import yaml

    try:
        if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)) > _MAX_ALIASES:
            raise ValueError(f"it has more than {_MAX_ALIASES} aliases")
        return yaml.load(text, _plain_loader())
    except yaml.YAMLError as error:
        raise ValueError(error) from error


@functools.cache
def _plain_loader() -> Any:
    from yaml import SafeLoader

    resolvers = {
        first: [(tag, _PLAIN.get(tag, pattern)) for tag, pattern in rules]
        for first, rules in SafeLoader.yaml_implicit_resolvers.items()
    }
    return type("PlainLoader", (SafeLoader,), {"yaml_implicit_resolvers": resolvers})
