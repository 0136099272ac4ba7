"""A loader turns a file into a Document, and a splitter turns a Document into Chunks."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.core.cells import Cell
    from ragkit.core.documents import Chunk, Heading, Page, Table
    from ragkit.loaders.folder import load_folder
    from ragkit.loaders.html.loader import HtmlLoader
    from ragkit.loaders.image import ImageLoader
    from ragkit.loaders.limits import Limits
    from ragkit.loaders.pdf.loader import PdfLoader
    from ragkit.loaders.registry import Loader, load
    from ragkit.loaders.splitters.plain import CharacterSplitter, CodeSplitter, TokenSplitter
    from ragkit.loaders.splitters.splitter import Splitter
    from ragkit.loaders.splitters.structure import MarkdownSplitter, SentenceSplitter
    from ragkit.loaders.spreadsheets.delimited import CsvLoader
    from ragkit.loaders.text.markdown import MarkdownLoader
    from ragkit.loaders.text.plain import TextLoader
    from ragkit.loaders.web import load_url
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.core.cells": ["Cell"],
            "ragkit.core.documents": ["Chunk", "Heading", "Page", "Table"],
            "ragkit.loaders.spreadsheets.delimited": ["CsvLoader"],
            "ragkit.loaders.folder": ["load_folder"],
            "ragkit.loaders.registry": ["Loader", "load"],
            "ragkit.loaders.html.loader": ["HtmlLoader"],
            "ragkit.loaders.image": ["ImageLoader"],
            "ragkit.loaders.limits": ["Limits"],
            "ragkit.loaders.text.markdown": ["MarkdownLoader"],
            "ragkit.loaders.pdf.loader": ["PdfLoader"],
            "ragkit.loaders.splitters.plain": [
                "CharacterSplitter",
                "CodeSplitter",
                "TokenSplitter",
            ],
            "ragkit.loaders.splitters.splitter": ["Splitter"],
            "ragkit.loaders.splitters.structure": ["MarkdownSplitter", "SentenceSplitter"],
            "ragkit.loaders.text.plain": ["TextLoader"],
            "ragkit.loaders.web": ["load_url"],
        },
    )

__all__ = [
    "Cell",
    "CharacterSplitter",
    "Chunk",
    "CodeSplitter",
    "CsvLoader",
    "Heading",
    "HtmlLoader",
    "ImageLoader",
    "Limits",
    "Loader",
    "MarkdownLoader",
    "MarkdownSplitter",
    "Page",
    "PdfLoader",
    "SentenceSplitter",
    "Splitter",
    "Table",
    "TextLoader",
    "TokenSplitter",
    "load",
    "load_folder",
    "load_url",
]
