import ast
import importlib
import py_compile

import pytest
from kit import ROOT, python, write

INITS = [ROOT / "ragkit" / "__init__.py", *sorted(ROOT.glob("ragkit/*/__init__.py"))]
LAZY = {
    ".".join(file.parent.relative_to(ROOT).parts): source
    for file in INITS
    if "lazy_exports(" in (source := file.read_text("utf-8"))
}


@pytest.mark.parametrize("name", LAZY)
def test_every_export_is_found_and_listed_and_no_other_name(name):
    package = importlib.import_module(name)
    assert all(getattr(package, export) is not None for export in package.__all__)
    assert [each for each in dir(package) if not each.startswith("__")] == sorted(package.__all__)
    with pytest.raises(AttributeError, match=f"'{name}' has no attribute 'Nothing'"):
        _ = package.Nothing


@pytest.mark.parametrize("name", LAZY)
def test_mypy_sees_the_imports_that_are_made(name):
    conditions = [node for node in ast.parse(LAZY[name]).body if isinstance(node, ast.If)]
    choice = next(node for node in conditions if ast.unparse(node.test) == "TYPE_CHECKING")
    seen = {line.module: [alias.name for alias in line.names] for line in choice.body}
    listed = importlib.import_module(name).__all__
    assert {each for names in seen.values() for each in names} <= set(listed)
    assert ast.literal_eval(choice.orelse[0].value.args[1]) == seen


def test_only_the_module_that_is_asked_for_is_imported_also_with_no_source(tmp_path):
    listing = """
from ragkit.core.exports import lazy_exports
homes = {"shop.bread": ["loaf", "roll"], "shop.broken": ["cake"]}
__getattr__, __dir__ = lazy_exports(__name__, homes)
__all__ = ["cake", "loaf", "roll"]
"""
    files = {"__init__.py": listing, "bread.py": "loaf, roll = 1, 2", "broken.py": "str.sugar"}
    for source in list(write(tmp_path / "shop", files).iterdir()):
        py_compile.compile(source, source.with_suffix(".pyc"))
        source.unlink()
    done = python("-c", "from shop import roll; print(roll); from shop import cake", cwd=tmp_path)
    assert done.stdout == "2\n"
    assert "no attribute 'sugar'" in done.stderr
