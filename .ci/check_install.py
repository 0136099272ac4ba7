"""Checks that an installed ragkit has every module of the checkout, and no stray name."""

import importlib
import importlib.metadata
import importlib.util
import sys
from pathlib import Path

import ragkit

EXTRAS = {
    "PIL",
    "fastapi",
    "langchain_core",
    "mcp",
    "psycopg",
    "pytest",
    "ray",
    "starlette",
    "uvicorn",
}
OF_EXTRAS = (  # only these may need an extra to be imported
    "ragkit.indexes.postgres.",
    "ragkit.indexes.ray.",
    "ragkit.langchain",
    "ragkit.server.",
    "ragkit.testing.contract",
)

root = Path(sys.argv[1])
installed = Path(ragkit.__file__).parent
assert not installed.is_relative_to(root), "ragkit was imported from the checkout"
assert (installed / "py.typed").exists()
assert importlib.util.find_spec("torch") is None, "the base install must need no PyTorch"

names = set()
for folder, prefix in (("ragkit", ""), ("loaders", "ragkit."), ("indexes", "ragkit.")):
    for path in (root / folder).rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        names.add(prefix + ".".join(parts).removesuffix(".__init__"))
for name in sorted(names):
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not name.startswith(OF_EXTRAS) or error.name.split(".")[0] not in EXTRAS:
            raise
assert (installed / "server" / "static" / "index.html").exists()

assert importlib.import_module("ragkit.testing").ScriptedModel
assert importlib.import_module("ragkit.prompts").load_prompt("answer").input_variables

provided = importlib.metadata.packages_distributions()
assert [name for name, owners in provided.items() if "ragkit" in owners] == ["ragkit"]
print(f"{len(names)} modules import from {installed}")
