"""Whatever a release let its users call, pass or read, they still can. Additions are fine."""

from dataclasses import dataclass

import click
import pytest
from releases import commands, python_api
from releases.records import find_breaks, read_record
from releases.stored import RELEASES

RECORDS = {release.name: read_record(release / "interface.txt") for release in RELEASES}
MODULES = sorted({name for record in RECORDS.values() for name in record if "ragkit" in name})
EXTRAS = {
    "ragkit.langchain": ("langchain_core", "langchain"),
    "ragkit.server": ("fastapi", "serve"),
    "http": ("fastapi", "serve"),
    "mcp": ("mcp", "serve"),
}


def require_extra(section):
    if section in EXTRAS:
        module, extra = EXTRAS[section]
        pytest.importorskip(module, reason=f"needs the {extra} extra")


def assert_unbroken(section, current):
    breaks = [
        f"{release} [{section}] {fault}"
        for release, record in RECORDS.items()
        for fault in find_breaks(record.get(section, []), current)
    ]
    if breaks:
        pytest.fail("\n".join(["The released interface is broken:", *breaks]), pytrace=False)


@pytest.mark.parametrize("module", MODULES)
def test_exported_names_are_kept(module):
    require_extra(module)
    assert_unbroken(module, python_api.describe_module(module))


def test_commands_and_flags_are_kept():
    assert_unbroken("commands", commands.describe_commands())


def test_json_keys_are_kept(tmp_path):
    assert_unbroken("json", commands.describe_json(tmp_path))


def test_http_routes_are_kept(tmp_path):
    require_extra("http")
    assert_unbroken("http", commands.describe_http(tmp_path))


def test_mcp_tools_are_kept(tmp_path):
    require_extra("mcp")
    assert_unbroken("mcp", commands.describe_mcp(tmp_path))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda query, k=5, *, mode="": None, []),
        (lambda query, k=5, new=0, *, newer=0, mode="": None, []),
        (lambda query="", k=5, mode="", **more: None, []),
        (lambda query, k=5, *, how="": None, ["mode can no longer be passed by name"]),
        (lambda query, k=5, **more: None, ["mode can no longer be passed by name"]),
        (lambda query, /, k=5, *, mode="": None, ["query can no longer be passed by name"]),
        (lambda query, *, k=5, mode="": None, ["k can no longer be passed by position"]),
        (lambda query, mode="", k=5: None, ["position 2 was k and is now mode"]),
        (
            lambda query, n=5, *, mode="": None,
            ["position 2 was k and is now n", "k can no longer be passed by name"],
        ),
        (lambda query, k, *, mode="": None, ["k is newly required"]),
        (lambda query, k=5, *, mode="", user: None, ["user is newly required"]),
    ],
)
def test_comparison_catches_changed_parameters(changed, expected):
    released = python_api.describe_function("search", lambda query, k=5, *, mode="": None)
    breaks = find_breaks([released], [python_api.describe_function("search", changed)])
    assert breaks == [f"search: {fault}" for fault in expected]


def test_comparison_lets_a_positional_only_parameter_be_renamed_but_not_moved():
    assert find_breaks(["run(input, /)"], ["run(value, /)"]) == []
    assert find_breaks(["run(a, b, /)"], ["run(b, a, /)"])
    assert find_breaks(["run(**kwargs)"], ["run()"]) == ["run: it no longer takes ** arguments"]


def test_comparison_catches_a_removed_export(monkeypatch):
    import ragkit

    monkeypatch.setattr(ragkit, "__all__", [name for name in ragkit.__all__ if name != "tool"])
    with pytest.raises(pytest.fail.Exception, match="exports: tool is gone"):
        assert_unbroken("ragkit", python_api.describe_module("ragkit"))


def test_comparison_catches_removed_members():
    @dataclass
    class Before:
        text: str
        page: int = 0

        def show(self): ...

    @dataclass
    class After:
        text: str

    released, current = (python_api.describe_class("Hit", cls, {}) for cls in (Before, After))
    assert find_breaks(released, current) == [
        "Hit: page can no longer be passed by position",
        "Hit: page can no longer be passed by name",
        "Hit attributes: page is gone",
        "Hit.show is gone",
    ]


def test_comparison_catches_changed_flags():
    def describe(modes, *, is_flag):
        mode = click.Option(["--mode"], type=click.Choice(modes))
        command = click.Command("ask", params=[mode, click.Option(["--csv"], is_flag=is_flag)])
        return commands.describe_command("ask", command)

    assert find_breaks(describe(["a", "b"], is_flag=True), describe(["a"], is_flag=False)) == [
        "ask: --csv can no longer be passed by name",
        "ask --mode: b is gone",
    ]
