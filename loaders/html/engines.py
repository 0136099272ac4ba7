"""Lexbor and BeautifulSoup are wrapped in one small interface to a parsed page."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Protocol


class Element(Protocol):
    """This is an element of a parsed page, whichever engine parsed it."""

    tag: str
    attributes: Mapping[str, str | None]

    @property
    def key(self) -> int:
        """A number that no other element of the page has."""

    def children(self) -> Iterator["Element | str"]: ...

    def select(self, css: str) -> "Element | None":
        """Return the first descendant that matches a CSS selector."""

    def select_all(self, css: str) -> Iterator["Element"]: ...

    def select_if_valid(self, css: str) -> list["Element"]:
        """Return the descendants that match a selector of the page's, which may be unknown."""

    def ancestors(self) -> Iterator["Element"]: ...

    def text(self) -> str: ...

    def remove_code(self) -> None:
        """Keep the scripts and the styles out of `text`."""


class LexborElement:
    def __init__(self, node: Any) -> None:
        self._node = node
        self.tag: str = node.tag
        self.attributes: Mapping[str, str | None] = node.attributes

    @staticmethod
    def parse(html: str) -> Element:
        from selectolax.lexbor import LexborHTMLParser

        return LexborElement(LexborHTMLParser(html).root)

    @property
    def key(self) -> int:
        return int(self._node.mem_id)

    def children(self) -> Iterator[Element | str]:
        for child in self._node.iter(include_text=True):
            if child.is_text_node:
                yield child.text_content
            elif child.is_element_node:
                yield LexborElement(child)

    def select(self, css: str) -> Element | None:
        found = self._node.css_first(css)
        if found is not None and found.mem_id == self._node.mem_id:
            return next(self.select_all(css), None)
        return None if found is None else LexborElement(found)

    def select_all(self, css: str) -> Iterator[Element]:
        # Lexbor matches the element itself too.
        return (LexborElement(n) for n in self._node.css(css) if n.mem_id != self._node.mem_id)

    def select_if_valid(self, css: str) -> list[Element]:
        from selectolax.lexbor import SelectolaxError

        with suppress(SelectolaxError):
            return list(self.select_all(css))
        return []

    def ancestors(self) -> Iterator[Element]:
        node = self._node
        while (node := node.parent) is not None and node.is_element_node:
            yield LexborElement(node)

    def text(self) -> str:
        return str(self._node.text())

    def remove_code(self) -> None:
        self._node.strip_tags(["script", "style"])


class SoupElement:
    def __init__(self, node: Any) -> None:
        self._node = node
        self.tag: str = node.name
        self.attributes: Mapping[str, str | None] = node.attrs

    @staticmethod
    def parse(html: str) -> Element:
        from bs4 import BeautifulSoup

        # The leading tag keeps it from warning that a page looks like XML, a URL or a file name.
        return SoupElement(
            BeautifulSoup(f"<html>{html}", "html.parser", multi_valued_attributes=None)
        )

    @property
    def key(self) -> int:
        return id(self._node)

    def children(self) -> Iterator[Element | str]:
        from bs4.element import PreformattedString

        for child in self._node.children:
            if child.name:
                yield SoupElement(child)
            elif not isinstance(child, PreformattedString):  # a comment or a declaration
                yield str(child)

    def select(self, css: str) -> Element | None:
        found = self._node.select_one(css)
        return None if found is None else SoupElement(found)

    def select_all(self, css: str) -> Iterator[Element]:
        return map(SoupElement, self._node.select(css))

    def select_if_valid(self, css: str) -> list[Element]:
        from soupsieve import SelectorSyntaxError

        with suppress(SelectorSyntaxError, NotImplementedError, ValueError):
            return list(self.select_all(css))
        return []

    def ancestors(self) -> Iterator[Element]:
        return map(SoupElement, self._node.parents)

    def text(self) -> str:
        return str(self._node.get_text())

    def remove_code(self) -> None:
        """Do nothing, since BeautifulSoup gives code only as the text of its own element."""
