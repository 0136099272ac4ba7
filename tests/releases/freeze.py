"""Freezes the installed ragkit as a release: `python tests/releases/freeze.py NAME`.

It writes the folder NAME beside this file, which every later version is tested against and which
never changes. It needs the postgres extra, a scratch server in
RAGKIT_TEST_POSTGRES, and a `pg_dump` as new as that server first on the path.

    sqlite.zip       the sample folder, its index and a chat history
    postgres.sql     the same index and history, as a dump that loads into any schema
    expected.json    what both of them hold
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from kit import WordEmbedder
from releases import stored

from ragkit import Library
from ragkit.memory import PostgresHistory, SqliteHistory


def freeze_data(target, scratch, server):
    folder = scratch / "docs"
    stored.write_folder(folder)
    expected = fill(folder, scratch / "index", SqliteHistory(scratch / "chat.db"))
    with stored.scratch_schema(server) as (_, schema):
        url = f"{server}?schema={schema}"
        if fill(folder, url, PostgresHistory(url)) != expected:
            sys.exit("SQLite and PostgreSQL give different results, so nothing was frozen.")
        sql = dump(server, schema)

    files = sorted(path for path in scratch.rglob("*") if path.is_file())
    if any(scratch.name.encode() in data for data in [sql.encode(), *map(Path.read_bytes, files)]):
        sys.exit("The stored data holds a path of this machine, so nothing was frozen.")
    with zipfile.ZipFile(target / "sqlite.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files:
            archive.write(path, path.relative_to(scratch))
    (target / "postgres.sql").write_text(sql, "utf-8")
    (target / "expected.json").write_text(as_json(expected), "utf-8")


def fill(folder, index, history):
    """Write the sample index and history, and return what they give when opened again."""
    stored.write_index(folder, index)
    with Library(index=index, embedder=WordEmbedder(width=stored.WIDTH)) as library:
        stored.write_history(history, library)
        searches = [
            {"arguments": search, "hit": stored.read_best_hit(library, search)}
            for search in stored.SEARCHES
        ]
        for search in searches:
            if "score" in search["hit"]:
                search["hit"]["score"] = round(search["hit"]["score"], 5)
        return {
            "status": stored.read_status(library),
            "documents": stored.read_documents(library),
            "chunks": stored.read_chunks(library),
            "searches": searches,
            "sessions": stored.read_sessions(history),
        }


def dump(server, schema):
    """Dump a schema as plain statements, without pg_dump's comments and session settings."""
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000", "--encoding=UTF8"]
    command = ["pg_dump", *options, f"--schema={schema}", f"--dbname={server}"]
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode:  # check=True would print the URL, with its password
        sys.exit("pg_dump failed. Put one as new as the server first on the path.")
    sql = result.stdout
    sql = sql[sql.index("CREATE SCHEMA") : sql.rindex("--\n-- PostgreSQL database dump complete")]
    sql = re.sub(r"\n+SET default_table\w+ = .*;", "", sql)
    sql = re.sub(r"\n+--\n-- (Data for )?Name: .*\n--(?=\n)", "", sql)
    return sql.replace(schema, stored.SCHEMA_PLACEHOLDER).rstrip() + "\n"


def as_json(expected):
    """Return JSON with a line for each document, chunk, search and session."""

    def compact(value):
        return json.dumps(value, ensure_ascii=False)

    parts = []
    for name, part in expected.items():
        if isinstance(part, dict):
            lines, brackets = [f"{compact(k)}: {compact(v)}" for k, v in part.items()], "{}"
        else:
            lines, brackets = map(compact, part), "[]"
        parts.append(f'"{name}": {brackets[0]}\n  ' + ",\n  ".join(lines) + f"\n{brackets[1]}")
    return "{\n" + ",\n".join(parts) + "\n}\n"


def main():
    parser = argparse.ArgumentParser(description="Freeze the installed ragkit as a release.")
    parser.add_argument("name", help="the release's commit or version")
    target = Path(__file__).parent / parser.parse_args().name
    if target.exists():
        parser.error(f"{target} exists, and a frozen release never changes. Give another name.")
    if not (server := os.environ.get("RAGKIT_TEST_POSTGRES")) or not shutil.which("pg_dump"):
        parser.error("Set RAGKIT_TEST_POSTGRES to a scratch server, and put pg_dump on the path.")
    with tempfile.TemporaryDirectory() as name:
        frozen = Path(name, "frozen")
        frozen.mkdir()
        freeze_data(frozen, Path(tempfile.mkdtemp(dir=name)), server)
        shutil.copytree(frozen, target)
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main()
