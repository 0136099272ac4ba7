"""Grow a window into a whole thought: the whole list, the command, the clause under its heading."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ragkit.answering.evidence import Evidence
from ragkit.core.sentences import Break, sentence_breaks
from ragkit.core.text import fold, trim

_ITEM = r"[ \t]*(?:[-*+•◦▪‣]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)])\s"
_LIST = re.compile(
    rf"(?:^{_ITEM}.*+"
    rf"(?:\n(?!{_ITEM})(?:[ \t]+\S|[a-z(]).*+)*+"  # the item's wrapped lines
    r"(?:\n(?:[ \t]*+\n(?:[ \t]+\S.*+\n+)*)?|\Z))+",  # and its indented paragraphs
    re.M,
)
_LIST_ITEM = re.compile(rf"^{_ITEM}", re.M)
_CODE = re.compile(r"\s*(```.*?(?:```|\Z)|(?:(?:>>>|[$>]) .*?(?:\n|\Z))+)", re.S)
_ENDS_A_SENTENCE = re.compile(r"(?:[.!。！؟।][\"')\]*_”’]*|```)\Z")
_REFERS_BACK = re.compile(r"(It|Its|This|That|These|They|Such|However|Otherwise|Instead|But)\b")

_MAX_CHARACTERS = 1400
_MIN_CHARACTERS = 250  # A shorter thought goes on to the end of its paragraph.
_MAX_LEAD_CHARACTERS = 200  # So much may be put before the window: a list's top, or a sentence.
_MAX_HEADING_WORDS = 8
_MAX_GAP_CHARACTERS = 150


def whole_thought(window: Evidence) -> Evidence:
    """Return the span around a window that can be read by itself."""
    if window.touched_table:
        return window
    base, limit = _section(window, _MAX_CHARACTERS)
    text = window.text_at(base, limit)
    start, end = window.start - base, window.end - base
    span = _list_around(text, start, end) or _sentences_around(text, start, end)
    start, end = trim(text, *span)
    return replace(window, start=base + start, end=base + end)


def best_thoughts(
    evidence: Sequence[Evidence], count: int, grow: Callable[[Evidence], Evidence] = whole_thought
) -> list[Evidence]:
    """Grow the best windows, and pass over those that an earlier one has taken in or repeats."""
    thoughts: list[Evidence] = []
    for window in evidence:
        if len(thoughts) == count:
            break
        if not any(window.overlaps(it) or fold(window.text) in fold(it.text) for it in thoughts):
            thoughts.append(grow(window))
    return thoughts


def widened_thoughts(evidence: Sequence[Evidence], count: int, characters: int) -> list[Evidence]:
    """Return the best thoughts, each with about so many characters of its section."""
    return best_thoughts(evidence, count, lambda it: _widen(whole_thought(it), characters))


def thoughts_within(
    evidence: Sequence[Evidence], count: int, characters: int, *, kept: int = 1
) -> list[Evidence]:
    """Return at most `count` passages of so many characters in all, or more for the `kept` first.

    Thoughts that stand close together make one passage. One that does not fit is left as its
    window, or else passed over.
    """
    passages: list[Evidence] = []
    for place, window in enumerate(evidence):
        if any(fold(window.text) in fold(it.text) for it in passages):
            continue
        for span in (whole_thought(window), window):
            more = _joined(passages, span)
            fits = len(more) <= count and sum(len(it.text) for it in more) <= characters
            if fits or (place < kept and span is window):
                passages = more
                break
    return passages


def _joined(passages: Sequence[Evidence], span: Evidence) -> list[Evidence]:
    """Add a span to the passages, as one with those that it touches. The best keeps its place."""
    near = [it for it in passages if _are_close(it, span)]
    if not near:
        return [*passages, span]
    start, end = min(it.start for it in (*near, span)), max(it.end for it in (*near, span))
    whole = replace(near[0], start=start, end=end)
    return [whole if it is near[0] else it for it in passages if it not in near[1:]]


def _are_close(first: Evidence, second: Evidence) -> bool:
    """Tell whether two spans overlap, or stand a few words apart under the same headings."""
    if first.hit.source != second.hit.source or not (first.document or first.hit == second.hit):
        return False
    gap = max(first.start, second.start) - min(first.end, second.end)
    return gap < 0 or (gap <= _MAX_GAP_CHARACTERS and first.hit.context == second.hit.context)


def _widen(item: Evidence, characters: int) -> Evidence:
    """Widen a span by whole sentences of its section, to about so many characters."""
    base, limit = _section(item, characters)
    text = item.text_at(base, limit)
    edges = [base + at for at, _ in sentence_breaks(text, 0, len(text))]
    room = max(characters - (item.end - item.start), 0)
    before = max(room // 3, room - (limit - item.end))
    start = min(it for it in [base, *edges, item.start] if it >= item.start - before)
    end = max(it for it in [item.end, *edges, limit] if it <= max(start + characters, item.end))
    start, end = trim(text, start - base, end - base)
    return replace(item, start=base + start, end=base + end)


def is_list(text: str) -> bool:
    return len(_LIST_ITEM.findall(text)) > 1


def is_list_item(text: str) -> bool:
    return bool(_LIST_ITEM.match(text))


def list_items(text: str) -> list[str]:
    """Return the first line of each item, if a text has a list."""
    return [it.partition("\n")[0] for it in _LIST_ITEM.split(text)[1:]] if is_list(text) else []


def is_heading(line: str) -> bool:
    """Tell whether a line of plain text is a title, such as `8. Governing Law`."""
    return len(line.split()) <= _MAX_HEADING_WORDS and line.rstrip()[-1:].isalpha()


def _section(item: Evidence, reach: int) -> tuple[int, int]:
    """Return how far a span may grow: past its hit, but not past a heading or into a table."""
    if item.document is None:
        return item.hit.start, item.hit.end
    document = item.document
    walls = [*(it.end for it in document.headings), *(it.end for it in document.tables)]
    start = max((wall for wall in walls if wall <= item.start), default=0)
    later = (it.start for it in document.headings if it.start >= item.end)
    end = min(later, default=len(document.text))
    return max(start, item.start - 2 * reach), min(end, item.end + 2 * reach)


def _list_around(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the list that a span introduces or is near the top of, with the line above it."""
    for found in _LIST.finditer(text):
        if found.end() <= start or not is_list(found[0]):
            continue
        above = text[: found.start()].rstrip()
        lead = max((at for at, _ in sentence_breaks(above, 0, len(above))), default=0)
        is_introduced = not _ENDS_A_SENTENCE.search(above[-9:]) and bool(above)
        if is_introduced and lead < end and start - lead <= _MAX_LEAD_CHARACTERS:
            first = min(start, lead)
            items = (found.start() + it.start() for it in _LIST_ITEM.finditer(found[0]))
            last = max(
                it for it in [end, *items, found.end()] if it <= max(first + _MAX_CHARACTERS, end)
            )
            return first, last
        break
    return None


def _sentences_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Return a span with the sentence that it refers back to, and with what completes it."""
    breaks = [*sentence_breaks(text, 0, len(text)), (len(text), Break.PARAGRAPH)]
    earlier = [0, *(at for at, _ in breaks if at <= start)][-2:]
    before = text[slice(*earlier)].strip() if len(earlier) == 2 else ""
    needs_it = is_heading(before) or _REFERS_BACK.match(text, start)
    if before and needs_it and len(before) <= _MAX_LEAD_CHARACTERS:
        start = earlier[0]
    for at, kind in (it for it in breaks if it[0] >= end):
        if at - start > _MAX_CHARACTERS:
            break
        end = at
        # What ends in no full stop leads into a command or an example, and a question its answer.
        is_complete = _ENDS_A_SENTENCE.search(text[start:at][-9:]) and not (
            text.count("```", 0, at) % 2
        )
        if is_complete and (kind >= Break.BLOCK or end - start >= _MIN_CHARACTERS):
            code = _CODE.match(text, at)
            return start, code.end() if code and code.end() - start <= _MAX_CHARACTERS else end
    return start, end
