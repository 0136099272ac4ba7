"""This module detects which kind of data set a path holds, and reads it."""

import os
from collections.abc import Sequence
from pathlib import Path

from ragkit.core.errors import ConfigError, LoadError
from ragkit.evaluation.datasets import beir
from ragkit.evaluation.datasets.dataset import Dataset
from ragkit.evaluation.datasets.hotpotqa import read_hotpotqa
from ragkit.evaluation.datasets.question_files import questions_in, read_folder
from ragkit.evaluation.datasets.records import json_file
from ragkit.evaluation.datasets.squad import read_squad
from ragkit.loaders.limits import Limits, LoadOptions, make_load_options


def load_dataset(
    path: str | os.PathLike[str],
    *,
    split: str | None = None,
    questions: str | os.PathLike[str] | None = None,
    limits: Limits | None = None,
    password: str | Sequence[str] | None = None,
) -> Dataset:
    """Read a data set.

    Args:
        path: A BEIR folder, zip file or name, a SQuAD or HotpotQA file, or a folder of documents.
        split: The split of a BEIR set. The default is `test`.
        questions: A folder's file of questions, if not its `questions.jsonl` or `questions.csv`.
        limits, password: As for `Library`, to read a folder's files.

    Returns:
        The data set.

    Raises:
        LoadError: The path holds no data set, or a file is malformed. The message names the line.
        ConfigError: The set has no such split.
    """
    place, options = Path(path).expanduser(), make_load_options(limits, password)
    if questions is not None:
        dataset = read_folder(place, Path(questions).expanduser(), options)
    elif str(path) in beir.NAMES and not place.exists():
        dataset = beir.read_zip(beir.download(str(path)), split)
    else:
        dataset = _read(place, split, options)
    if split is not None and dataset.kind != "beir":
        raise ConfigError(f"Only a BEIR set has splits. Give the file of the split {split!r}.")
    if not dataset.questions:
        raise LoadError(f"{questions or path} holds no questions.")
    return dataset


def _read(path: Path, split: str | None, options: LoadOptions) -> Dataset:
    if not path.exists():
        raise LoadError(
            f"{path} does not exist, nor is it one of BEIR's sets: {', '.join(beir.NAMES)}."
        )
    if path.is_dir():
        if beir.is_beir(path):
            return beir.read_beir(path, path.resolve().name, split)
        if file := questions_in(path):
            return read_folder(path, file, options)
        raise LoadError(
            f"{path} has no questions.jsonl or questions.csv. Name a file with --questions, or "
            "have a model write some: --write-questions 50 --model ollama:llama3.2."
        )
    match path.suffix.lower():
        case ".zip":
            return beir.read_zip(path, split)
        case ".jsonl" | ".csv":
            return read_folder(path.parent, path, options)
        case ".json":
            record = json_file(path)
            read = read_hotpotqa if isinstance(record.value, list) else read_squad
            return read(record, path.stem)
    raise LoadError(
        f"{path} is no data set. Give a BEIR folder or zip file, a SQuAD or HotpotQA .json file, "
        "or a folder of documents with its questions."
    )
