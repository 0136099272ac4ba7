"""What the tests build their inputs from."""

import io
import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ragkit.cli.app import app
from ragkit.llms import Traits
from ragkit.testing import ScriptedModel

ROOT = Path(__file__).parent.parent
HANDBOOK = ROOT / "examples" / "handbook"
SMALL_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PICTURE = object()


class WordEmbedder:
    """Texts are near when they share words. It records what it was asked to embed."""

    def __init__(self, name="words", max_tokens=40, width=128):
        self.name, self.max_tokens, self.width = name, max_tokens, width
        self.embedded = []

    def count_tokens(self, text):
        return len(text.split())

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        vector = np.zeros(self.width)
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.width] += 1
        return vector


class AngleEmbedder(WordEmbedder):
    """The first number in a text is its vector's angle, in degrees."""

    def embed_query(self, text):
        angle = np.radians(float(re.search(r"\d+", text)[0]))
        return [np.cos(angle), np.sin(angle)]


class BriefModel(ScriptedModel):
    """Stands for a chat model of a few billion parameters, as `local` is."""

    def traits(self):
        return Traits(enforces="schema", needs_constraints=True)


def as_auto(model):
    model._is_auto = True
    return model


def pdf(*pages, outline=(), rotation=0, **options):
    """A page is its text or PICTURE. The outline holds (title, level from 0, page from 1)."""
    file = io.BytesIO()
    canvas = Canvas(file, pageCompression=0, **options)
    for number, page in enumerate(pages, 1):
        canvas.setPageRotation(rotation)
        if page is PICTURE:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8), 90)), 72, 72, 300, 300)
        else:
            for row, line in enumerate(page.splitlines()):
                canvas.drawString(72, 500 - 14 * row, line)
        for title, level, on_page in outline:
            if on_page == number:
                canvas.bookmarkPage(title)
                canvas.addOutlineEntry(title, title, level)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def python(*arguments, cwd=None, input=None, **environment):
    """Run a new Python that can import this file."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        input=input,
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests"), **environment},
        timeout=600,
    )


def ragkit(*arguments, code=0, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments):
    return json.loads(ragkit(*arguments, "--json").stdout)


def sources(found):
    return [each.source for each in found]


def texts(found):
    return [each.text for each in found]
