"""Plain text and source code are read as written."""

from dataclasses import dataclass

from ragkit.core.documents import Document
from ragkit.loaders.text.decoding import decode


@dataclass(frozen=True)
class TextLoader:
    """This loads a text file as it is written."""

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source)
        metadata = {"format": "text", **decoded.metadata}
        return Document(decoded.text, source, metadata, warnings=decoded.warnings)
