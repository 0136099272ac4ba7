"""Check that the base install resolves to wheels on every platform and Python that it claims."""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
GLIBC = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]
# uv's name for each platform, and pip's tags. pip takes a macOS tag to allow older ones too.
PLATFORMS = {
    "x86_64-pc-windows-msvc": ["win_amd64"],
    "aarch64-apple-darwin": ["macosx_14_0_arm64"],
    "x86_64-manylinux_2_28": [f"{tag}_x86_64" for tag in GLIBC],
    "aarch64-manylinux_2_28": [f"{tag}_aarch64" for tag in GLIBC],
}


def resolve(requirements: Path, python: str, platform: str) -> None:
    """Have uv choose the versions, since pip reads markers for its own machine. pip then checks."""
    pinned = requirements.with_name("pinned.txt")
    pinned.unlink(missing_ok=True)
    common = ["--quiet", "--only-binary", ":all:", "--python-version", python]
    compile_command = ["env", "MACOSX_DEPLOYMENT_TARGET=14.0", "uv", "pip", "compile", requirements]
    subprocess.run(
        [*compile_command, *common, "--python-platform", platform, "-o", pinned], check=True
    )
    tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
    dry_run = ["install", "--dry-run", "--no-deps", "--target", pinned.with_name("none")]
    dry_run.append("--ignore-requires-python")  # pip would hold it against its own Python.
    subprocess.run(
        [sys.executable, "-m", "pip", *dry_run, *common, *tags, "-r", pinned], check=True
    )


with tempfile.TemporaryDirectory() as scratch:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    (requirements := Path(scratch, "requirements.in")).write_text(
        "\n".join(project["dependencies"])
    )
    for platform in PLATFORMS:
        for python in PYTHONS:
            resolve(requirements, python, platform)
        print(f"{platform}: every Python has its wheels.", flush=True)
