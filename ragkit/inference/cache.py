"""Each file in the model cache has a checksum beside it, since damaged weights give no error."""

from pathlib import Path

from ragkit.core.errors import ModelError
from ragkit.system.files import atomic_write, crc32


def write_cache_file(path: Path, *parts: bytes) -> None:
    """Write a file of the model cache atomically, or raise a ModelError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.writelines(parts)
        record_checksum(path)
    except OSError as error:
        raise ModelError(
            f"The model cache {path.parent} cannot be written: {error.strerror}. "
            "Set RAGKIT_CACHE to a folder that can."
        ) from error


def record_checksum(path: Path) -> None:
    with atomic_write(_checksum_path(path)) as file:
        file.write(_checksum(path))


def is_cached(path: Path) -> bool:
    """Tell whether a file was written to its end. Its checksum is written last."""
    return _checksum_path(path).exists()


def is_damaged(path: Path) -> bool:
    """Tell whether a cached file is missing, or does not match its checksum."""
    try:
        return is_cached(path) and _checksum_path(path).read_bytes() != _checksum(path)
    except OSError:
        return True


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc32")


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"%08x" % crc32(file)
