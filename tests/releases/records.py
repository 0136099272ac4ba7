"""The text that an interface is recorded in, and the comparison of two such records.

A record has sections, and each line of a section has one of two forms:

    Library.search(query, k?, *, mode?)    what a caller passes, where `?` marks the optional
    Hit attributes: source, text           names that a caller may rely on

`/`, `*` and `**` mean what they do in Python.
"""

import re
from dataclasses import dataclass, field

_LINE = re.compile(r"(?P<subject>.+?)(?:\((?P<parameters>.*)\)|: (?P<names>.*))")


@dataclass
class Signature:
    """`positional` is in order. A parameter that can be given either way is in `keywords` too."""

    positional: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    variadic: set[str] = field(default_factory=set)


def call_line(subject, parameters):
    return f"{subject}({', '.join(parameters)})"


def names_line(subject, names):
    return f"{subject}: {', '.join(sorted(names))}"


def write_record(path, sections):
    blocks = ["\n".join([f"[{name}]", *lines]) for name, lines in sections.items()]
    path.write_text("\n\n".join(blocks) + "\n", "utf-8")


def read_record(path):
    blocks = [block.splitlines() for block in path.read_text("utf-8").split("\n\n")]
    return {title.strip("[]"): lines for title, *lines in blocks}


def find_breaks(released, current):
    """Return a sentence for each use that the released lines allow and the current ones do not."""
    breaks, now = [], _parse(current)
    for subject, old in _parse(released).items():
        new = now.get(subject)
        if type(new) is not type(old):
            breaks.append(f"{subject} is gone")
        elif isinstance(old, Signature):
            breaks += [f"{subject}: {fault}" for fault in _signature_breaks(old, new)]
        else:
            breaks += [f"{subject}: {name} is gone" for name in old if name not in new]
    return breaks


def _signature_breaks(old, new):
    for place, name in enumerate(old.positional):
        if place >= len(new.positional):
            yield f"{name} can no longer be passed by position"
        elif new.positional[place] != name and (name in old.keywords or name in new.positional):
            yield f"position {place + 1} was {name} and is now {new.positional[place]}"
    for name in old.keywords:
        if name not in new.keywords:
            yield f"{name} can no longer be passed by name"
    for stars in sorted(old.variadic - new.variadic):
        yield f"it no longer takes {stars} arguments"

    # A parameter that was only ever passed by position may have another name now.
    former_names = {
        now: before
        for before, now in zip(old.positional, new.positional, strict=False)
        if before not in old.keywords
    }
    for name in new.required:
        if former_names.get(name, name) not in old.required:
            yield f"{name} is newly required"


def _parse(lines):
    parsed = {}
    for line in lines:
        subject, parameters, names = _LINE.fullmatch(line).groups()
        items = [item for item in (parameters or names or "").split(", ") if item]
        parsed[subject] = items if parameters is None else _parse_signature(items)
    return parsed


def _parse_signature(items):
    signature, keyword_only = Signature(), False
    for item in items:
        if item == "/":
            signature.keywords.clear()
        elif item.startswith("*"):
            keyword_only = True
            if item != "*":
                signature.variadic.add("**" if item.startswith("**") else "*")
        else:
            name = item.removesuffix("?")
            signature.keywords.append(name)
            if not keyword_only:
                signature.positional.append(name)
            if name == item:
                signature.required.append(name)
    return signature
