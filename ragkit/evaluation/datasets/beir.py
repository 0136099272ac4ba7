"""A set in BEIR's layout is read from a folder or a zip file, or downloaded by its name."""

import logging
import os
import zipfile
import zlib
from importlib.resources.abc import Traversable
from pathlib import Path

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError
from ragkit.core.text import pluralize
from ragkit.evaluation.datasets.corpus import Corpus, titled_document
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.records import json_excerpt, json_lines, lines, put_unique
from ragkit.http.transport import make_client
from ragkit.system.files import atomic_write, cache_folder

NAMES = (
    "arguana climate-fever dbpedia-entity fever fiqa hotpotqa msmarco nfcorpus nq quora scidocs "
    "scifact trec-covid webis-touche2020"
).split()

_SERVER = "https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets"
_SILENCE_SECONDS = 60

log = logging.getLogger("ragkit")


def is_beir(folder: Traversable) -> bool:
    return (folder / "corpus.jsonl").is_file() or (folder / "qrels").is_dir()


def read_beir(folder: Traversable, name: str, split: str | None) -> Dataset:
    split = _choose_split(folder, split)
    queries, documents = dict[str, str](), dict[str, Document]()
    for record in json_lines(folder / "queries.jsonl"):
        put_unique(queries, record.words("_id"), record.get("text", str), record)
    grades = _read_grades(folder / "qrels" / f"{split}.tsv", queries)
    for record in json_lines(folder / "corpus.jsonl"):
        id = record.words("_id")
        document = titled_document(id, record.get("title", str, ""), record.get("text", str))
        put_unique(documents, id, document, record)

    judged = {id for relevant in grades.values() for id in relevant}
    absent = judged - documents.keys()
    if absent == judged:
        raise LoadError(
            f"No document that qrels/{split}.tsv names is in {folder / 'corpus.jsonl'}. "
            "Its columns must be the query's id, the document's id and the grade."
        )
    lacking = f"The corpus lacks {pluralize(len(absent), 'judged document')}, such as"
    return Dataset(
        name=name,
        kind="beir",
        corpus=Corpus(lambda: list(documents.values())),
        questions=[Question(id, queries[id], relevant) for id, relevant in grades.items()],
        split=split,
        notes=[f"{lacking} {min(absent)}."] if absent else [],
    )


def read_zip(file: Path, split: str | None) -> Dataset:
    try:
        with zipfile.ZipFile(file) as archive:
            root = zipfile.Path(archive)
            for folder in (root, *root.iterdir()):
                if is_beir(folder):
                    return read_beir(folder, file.stem, split)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise LoadError(f"{file} cannot be read as a zip file: {error}. Fetch it again.") from error
    raise LoadError(f"{file} holds no corpus.jsonl, so it is no BEIR set. Unpack it first.")


def download(name: str) -> Path:
    """Return the set's zip file in the cache, fetching it from `RAGKIT_BEIR_URL` or BEIR's server.

    This does not use `Downloader`, which holds a reply in memory and limits its whole time. A set
    may have gigabytes and take hours, so only silence is limited.
    """
    import httpx

    file = cache_folder("datasets") / f"{name}.zip"
    if file.exists():
        return file
    url = f"{(os.environ.get('RAGKIT_BEIR_URL') or _SERVER).rstrip('/')}/{file.name}"
    log.info("Downloading %s. This happens once.", url)
    remedy = "Fetch the zip file another way and give its path, or set RAGKIT_BEIR_URL."
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        client = make_client(is_loopback=False, follow_redirects=True, timeout=_SILENCE_SECONDS)
        with client, atomic_write(file) as out, client.stream("GET", url) as response:
            if response.status_code != 200:
                raise LoadError(f"{url} answered HTTP {response.status_code}. {remedy}")
            out.writelines(response.iter_bytes())
            out.flush()
            if not zipfile.is_zipfile(out.name):
                raise LoadError(f"What {url} sent is not a zip file. {remedy}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise LoadError(f"{url} cannot be fetched: {error}. {remedy}") from error
    except OSError as error:
        raise LoadError(
            f"{file} cannot be written: {error.strerror}. Make room, or set RAGKIT_CACHE."
        ) from error
    return file


def _choose_split(folder: Traversable, split: str | None) -> str:
    qrels = folder / "qrels"
    files = [file.name for file in qrels.iterdir()] if qrels.is_dir() else []
    splits = sorted(name.removesuffix(".tsv") for name in files if name.endswith(".tsv"))
    if not splits:
        raise LoadError(f"{folder} has no judgements. They belong in qrels/test.tsv.")
    split = split or (splits[0] if len(splits) == 1 else "test")
    if split not in splits:
        raise ConfigError(f"{folder} has no split {split!r}. Choose one of {', '.join(splits)}.")
    return split


def _read_grades(file: Traversable, queries: dict[str, str]) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = {}
    for number, line in enumerate(lines(file)):
        fields = [field.strip() for field in line.value.split("\t")]
        if len(fields) != 3:
            line.refuse("this must be a query's id, a document's id and a grade, parted by tabs.")
        query, document, grade = fields
        if not grade.removeprefix("-").isdecimal():
            if number == 0 and query not in queries:  # the header
                continue
            line.refuse(f"the grade must be a whole number, not {json_excerpt(grade)}.")
        if not queries.get(query, "").strip():
            line.refuse(f"queries.jsonl has no text for the query {json_excerpt(query)}.")
        grades.setdefault(query, {})[document] = int(grade)
    if not grades:
        raise LoadError(f"{file} holds no judgements.")
    return grades
