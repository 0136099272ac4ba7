"""Each number of a written answer must be in a cited passage, or be computed from such numbers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

from ragkit.chains.citations.parse import without_markers
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Citation
from ragkit.core.numbers import NUMBER_WORDS
from ragkit.parsers.arithmetic import evaluate

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SCALE = re.compile(r"\s?(?:thousand|million|billion|trillion|bn|[kmb])\b", re.I)
_LIST_NUMBER = re.compile(r"^\W*\d{1,2}[.)]\s|\[\d{1,3}\]", re.M)  # or a citation's, or an index
_EQUATION = re.compile(
    r"([\d(][\d\s.,()$€£+*/×÷−-]{2,200}?)%?\s*[=≈]\s*[-−$€£\s]*(\d+(?:[.,]\d+)*)"
)
_SWAP_SEPARATORS = str.maketrans(".,", ",.")
_CONSTANTS = {1, 2, 3, 4, 7, 12, 24, 52, 60, 100, 365, 1000}  # for percentages, means and units
_OPERATIONS = ("{a} - {b}", "{a} + {b}", "({a} - {b}) / {b}", "{a} / {b}", "{a} * {b}")
_MAX_OPERANDS = 5  # Among more figures, some pair would give almost any small number by chance.


@dataclass(frozen=True)
class FigureCheck:
    """This has a warning if a number lacks support, and the calculation that gave any other."""

    warnings: list[str]
    calculation: str | None


def check_figures(
    answer: str,
    citations: Sequence[Citation],
    shown: Sequence[NumberedPassage],
    question: str = "",
    results: str = "",
) -> FigureCheck:
    """Check an answer's numbers. `results` is what code has computed, or a tool has given."""
    numbers = {it.number for it in citations if it.status != "invalid"}
    hits = (passage.hit for passage in shown if passage.number in numbers)
    cited = " ".join([results, *(f"{h.source} {h.location} {h.context} {h.text}" for h in hits)])
    known, text = _values_in(cited), _LIST_NUMBER.sub(" ", without_markers(answer))
    cited_numbers = set(_NUMBER.findall(cited))
    stated = {match[0]: bool(_SCALE.match(text, match.end())) for match in _NUMBER.finditer(text)}
    unsupported = [
        number
        for number, is_scaled in stated.items()
        if number not in cited_numbers and not _is_among(number, known, is_scaled=is_scaled)
    ]
    if not unsupported:
        return FigureCheck([], None)
    given, calculation = _values_in(question), None
    for expression, result in _written_calculations(text, known | given):
        calculation, used = expression, _NUMBER.findall(expression)
        unsupported = [it for it in unsupported if it != result and it.replace(",", "") not in used]
    operands = {v for n in stated for v in list(number_values(n))[:1] if v in known | given}
    for number in list(unsupported):
        if found := _find_calculation(number, operands):
            calculation, used = found, _NUMBER.findall(found)
            unsupported = [
                it for it in unsupported if it != number and it.replace(",", "") not in used
            ]
    if not unsupported:
        return FigureCheck([], calculation)
    warning = (
        f"The answer has {' and '.join(unsupported)}, which is in no cited passage and was not "
        "computed from one."
    )
    return FigureCheck([warning], calculation)


def number_values(number: str) -> Iterator[float]:
    """Yield a number's value with a decimal point, and with a decimal comma."""
    return map(float, _readings(number))


def _readings(number: str) -> Iterator[str]:
    for form in (number, number.translate(_SWAP_SEPARATORS)):
        is_thousands = re.fullmatch(r"[1-9]\d{0,2}\.000", form)  # Nobody means 45 by 45,000.
        if re.fullmatch(r"(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", form) and not is_thousands:
            yield form.replace(",", "")


def _values_in(text: str) -> set[float]:
    values: set[float] = {NUMBER_WORDS.get(it, -1) for it in re.findall("[a-z]+", text.lower())}
    for number in _NUMBER.findall(re.sub(r"(?<=\d)[\xa0\u202f'’](?=\d{3}\b)", "", text)):
        # What is not one number, such as 18.09.2025, is several.
        values.update(list(number_values(number)) or map(float, re.findall(r"\d+", number)))
    return values - {-1}


def _is_among(number: str, known: set[float], *, is_scaled: bool) -> bool:
    """Tell whether a number is known. One with decimals, or as in `9.6 billion`, may be rounded."""
    if is_scaled:
        return any(_rounds_to(value / 1000**power, number) for value in known for power in range(5))
    if re.search(r"[.,]\d\d?$", number):
        return any(_rounds_to(value, number) for value in known)
    return not known.isdisjoint(number_values(number))


def _rounds_to(value: float, number: str) -> bool:
    return any(
        abs(abs(value) - float(it)) <= 0.5001 * 10 ** -len(it.partition(".")[2])
        for it in _readings(number)
    )


def _written_calculations(text: str, known: set[float]) -> Iterator[tuple[str, str]]:
    """Yield each equation that is true and that rests on known figures, or on an earlier one."""
    known = set(known)
    for equation in _EQUATION.finditer(text):
        expression, result = (
            re.sub(r"(?<=\d),(?=\d{3})|[$€£]", "", equation[1]).strip(),
            equation[2],
        )
        expression = expression.rpartition(", ")[2]
        if expression.count("(") > expression.count(")"):
            expression = expression.partition("(")[2]
        with suppress(ValueError, OverflowError):
            operands, value = set(map(float, _NUMBER.findall(expression))), evaluate(expression)
            is_percentage = text[equation.end() :].lstrip().startswith(("%", "per"))
            is_true = _rounds_to(value, result) or (
                is_percentage and _rounds_to(100 * value, result)
            )
            if is_true and operands <= known | _CONSTANTS and operands & known:
                known.update(number_values(result), [round(100 * abs(value), 2)])
                yield expression, result


def _find_calculation(number: str, operands: set[float]) -> str | None:
    """Return one step on two figures that the answer itself states, which gives this number."""
    amounts = sorted(it for it in operands if it and not (it.is_integer() and 1900 <= it <= 2100))
    for a, b in permutations(amounts if len(amounts) <= _MAX_OPERANDS else (), 2):
        for operation in _OPERATIONS:
            expression = operation.format(a=f"{a:.15g}", b=f"{b:.15g}")
            value = evaluate(expression)
            if (value > 0 and _is_among(number, {value}, is_scaled=False)) or (
                "/" in operation and _rounds_to(100 * value, number)
            ):
                return expression
    return None
