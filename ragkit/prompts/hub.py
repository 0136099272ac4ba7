"""Prompts are loaded by name and version: ragkit's own, those in a folder, or one at a URL."""

import functools
import hashlib
import os
import re
from pathlib import Path

from ragkit.core.errors import ConfigError, LoadError, StoreError
from ragkit.prompts.base import Prompt
from ragkit.prompts.templates import as_prompt

_BUILT_IN = Path(__file__).parent / "built_in"
_NAME = re.compile(r"\w[\w-]*")
_MAX_FILE_BYTES = 1_000_000


class PromptHub:
    """A hub is a folder of `NAME/VERSION.yaml`. Versions count from 1, and never change.

    Args:
        folder: The folder. With None, the hub holds the built-in prompts.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._folder = _BUILT_IN if folder is None else Path(folder).expanduser().resolve()

    def names(self) -> list[str]:
        """Return the names of the prompts, in order."""
        return sorted({path.parent.name for path in self._folder.glob("[!.]*/[0-9]*.yaml")})

    def versions(self, name: str) -> list[int]:
        """Return the versions of a prompt, oldest first."""
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise ConfigError(f"A prompt's name is letters, digits, _ and -, and {name!r} is not.")
        files = (self._folder / name).glob("*.yaml")
        return sorted(int(file.stem) for file in files if re.fullmatch("[1-9][0-9]*", file.stem))

    def load(self, name: str, version: int | None = None) -> Prompt:
        """Load a prompt.

        Args:
            name: The prompt's name.
            version: Its version. The default is the newest.

        Returns:
            The prompt.

        Raises:
            LoadError: There is no such prompt or version, or its file is malformed.
        """
        from ragkit.prompts.serialization import loads

        if not (versions := self.versions(name)):
            known = ", ".join(self.names()) or "none"
            raise LoadError(f"There is no prompt {name!r} in {self._folder}. It has: {known}.")
        if version is not None and version not in versions:
            raise LoadError(f"The prompt {name!r} has no version {version!r}, only {versions}.")
        path = self._path(name, version or versions[-1])
        try:
            return loads(path.read_bytes(), str(path))
        except OSError as error:
            raise LoadError(f"{path} cannot be read: {error.strerror}. Check it.") from error

    def save(self, name: str, prompt: Prompt | str) -> int:
        """Save a prompt as a new version, unless the newest is the same.

        Args:
            name: The prompt's name.
            prompt: A prompt, or a template's text.

        Returns:
            The version's number.

        Raises:
            ConfigError: This is the built-in hub, or the prompt holds more than text.
            StoreError: The file cannot be written.
        """
        from ragkit.prompts.serialization import dumps

        if self._folder == _BUILT_IN:
            raise ConfigError("The built-in prompts are fixed. Save to a PromptHub(folder).")
        data = dumps(as_prompt(prompt)).encode()
        while True:
            newest = max(self.versions(name), default=0)
            try:
                if newest and self._path(name, newest).read_bytes() == data:
                    return newest
                (self._folder / name).mkdir(parents=True, exist_ok=True)
                if _create(self._path(name, newest + 1), data):
                    return newest + 1
            except OSError as error:
                raise StoreError(f"The prompt {name!r} cannot be saved: {error}.") from error

    def _path(self, name: str, version: int) -> Path:
        return self._folder / name / f"{version}.yaml"


def load_prompt(name: str, version: int | None = None, *, sha256: str | None = None) -> Prompt:
    """Load a built-in prompt, or a file of up to 1 MB at a URL.

    Args:
        name: The name of a built-in prompt, or a URL.
        version: A built-in prompt's version. The default is the newest.
        sha256: The hash that a file at a URL must have.

    Returns:
        The prompt.

    Raises:
        ConfigError: A URL is given without `sha256`, or a name with it.
        LoadError: The prompt cannot be found, or its hash differs.
    """
    if not str(name).startswith(("http://", "https://")):
        if sha256 is not None:
            raise ConfigError(f"sha256= pins a URL, and {name!r} is none. Pin it by version=.")
        return PromptHub().load(name, version)
    if sha256 is None or version is not None:
        raise ConfigError("Pin a prompt at a URL with sha256=, as `sha256sum FILE` prints it.")
    from ragkit.prompts.serialization import loads

    data = _download(name)
    if (found := hashlib.sha256(data).hexdigest()) != sha256.lower():
        raise LoadError(
            f"The prompt at {name} has the SHA-256 {found}, not the pinned one. "
            "It has changed: read it before you pin it anew."
        )
    return loads(data, name)


built_in_prompt = functools.cache(load_prompt)


def _create(path: Path, data: bytes) -> bool:
    """Create a file, and return False if another writer took this version first."""
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        return False
    return True


def _download(url: str) -> bytes:
    from ragkit.loaders.downloads import Downloader, DownloadError, TooLargeError

    try:
        download = Downloader(timeout=30, max_bytes=_MAX_FILE_BYTES).fetch(url)
    except TooLargeError:
        raise LoadError(f"{url} is over 1 MB, so it is no prompt. Check the address.") from None
    except DownloadError as error:
        raise LoadError(f"{url} {error}. Check the address.") from error
    if not download.succeeded:
        raise LoadError(f"{url} gave HTTP {download.status}. Check the address.")
    return download.body
