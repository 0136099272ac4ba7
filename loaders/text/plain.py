"""Plain text and source code are read as written, but for markup that nobody reads."""

from dataclasses import dataclass

from ragkit.core.documents import Document
from ragkit.loaders.detection import get_extension
from ragkit.loaders.text import markup
from ragkit.loaders.text.decoding import decode


@dataclass(frozen=True)
class TextLoader:
    """This loads a text file as it is written.

    A terminal's colour codes are left out, subtitles give their spoken words, and XML's character
    references are decoded.
    """

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source)
        text = markup.remove_colour_codes(decoded.text)
        text = markup.remove_encoded_data(text, source, decoded.warnings)
        if (extension := get_extension(source)) in (".srt", ".vtt"):
            text = markup.read_subtitles(text)
        elif extension == ".xml":
            text = markup.decode_xml_references(text)
        metadata = {"format": "text", **decoded.metadata}
        return Document(text, source, metadata, warnings=decoded.warnings)
