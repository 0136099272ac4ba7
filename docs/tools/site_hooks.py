"""These MkDocs hooks give the site a copy of each source file that a page links to."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).parent.parent.parent
_LINK = re.compile(r"\]\(\.\./\.\./((?:examples|benchmarks)/[^)]+)\)")


def on_files(files: Files, config: Any) -> Files:
    pages = files.documentation_pages()
    for path in {path for page in pages for path in _LINK.findall(page.content_string)}:
        files.append(File.generated(config, f"{path}.txt", abs_src_path=str(_ROOT / path)))
    return files


def on_page_markdown(markdown: str, **context: Any) -> str:
    return _LINK.sub(r"](../\1.txt)", markdown)
