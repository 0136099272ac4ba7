"""Write a MathML formula on one line, with the signs and brackets that its layout implies."""

import re

from ragkit.loaders import limits
from ragkit.loaders.html.engines import Element

_SIGNS = {
    "msup": "^",
    "mover": "^",
    "msub": "_",
    "munder": "_",
    "msubsup": "_^",
    "munderover": "_^",
}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mlabeledtr": ", "}
_UNSEEN = ("annotation", "annotation-xml", "mphantom")
_SIMPLE = re.compile(r"\d+(?:[.,]\d+)?|.|\([^()]*\)", re.S)  # needs no brackets
_LAST_OPERAND = re.compile(r"[/^_]\w+$")
_INVISIBLE_OPERATORS = str.maketrans({"\u2061": " ", "\u2062": "", "\u2063": ",", "\u2064": " "})


def formula(element: Element, depth: int = 0) -> str:
    """Return a formula as in `√(x+9)/2`."""
    tag = element.tag.rpartition(":")[2]
    if tag in _UNSEEN:
        return ""
    children = [child for child in element.children() if not isinstance(child, str)]
    if not children or depth >= limits.current_options().limits.depth:
        text = " ".join(element.text().split()).translate(_INVISIBLE_OPERATORS)
        return f" {text} " if tag in ("mtext", "mspace") else text
    parts = [formula(child, depth + 1) for child in children]
    match tag, [part.strip() for part in parts]:
        case "mfrac", [top, bottom] if re.match(r"0(?![.\d])", _get(element, "linethickness")):
            return f"{top} choose {bottom}"
        case "mfrac", [top, bottom]:
            return f"{_group(top)}/{_group(bottom)}"
        case "mroot", [base, index]:
            return f"{_group(base)}^(1/{_group(index)})"
        case "msqrt", _:
            return f"√({''.join(parts).strip()})"
        case "mfenced", terms:
            inner = _get(element, "separators", ",")[:1].join(terms)
            return _get(element, "open", "(") + inner + _get(element, "close", ")")
        case _, [base, *scripts] if tag in _SIGNS:
            signed = zip(_SIGNS[tag], scripts, strict=False)
            head = (
                base if base.isalpha() and len(list(children[0].children())) == 1 else _group(base)
            )
            return head + "".join(sign + _group(it) for sign, it in signed if it)
    if tag in _SEPARATORS:
        return _SEPARATORS[tag].join(parts)
    return "".join(
        _set_apart(part, after) for part, after in zip(parts, ["", *parts], strict=False)
    )


def _set_apart(part: str, before: str) -> str:
    """Keep a term from running into the one before, as a fraction would into a whole number."""
    is_after_operand = part[:1].isalnum() and _LAST_OPERAND.search(before)
    is_after_digit = part[:1].isdigit() and before[-1:].isdigit() and "/" in part
    return f" {part}" if is_after_operand or is_after_digit else part


def _group(term: str) -> str:
    return term if _SIMPLE.fullmatch(term) or not term else f"({term})"


def _get(element: Element, attribute: str, default: str = "") -> str:
    return element.attributes.get(attribute, default) or ""
