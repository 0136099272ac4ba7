"""This module tells how much more memory the process may take, before it tries to."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 20_000_000  # Less is not worth the look.
_CGROUP = Path("/sys/fs/cgroup")
# Each version of cgroups has its own names for the limit, the use, and the cache within that use.
_CGROUP_NAMES = (
    (_CGROUP, "memory.max", "memory.current", "inactive_file"),
    (_CGROUP / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def fits_in_memory(size: int) -> bool:
    return size < _ALWAYS_FITS or size < available_memory()


def available_memory() -> int:
    """Return the bytes that are left by the machine, a container's limit and `ulimit`."""
    import psutil

    return max(min(psutil.virtual_memory().available, *_container_room(), *_ulimit_room()), 0)


def _container_room() -> Iterator[int]:
    yield sys.maxsize
    for folder, limit, used, cache in _CGROUP_NAMES:
        with suppress(OSError, ValueError, KeyError):  # There is no such file, or no limit.
            room = int((folder / limit).read_text()) - int((folder / used).read_text())
            counts = dict(
                line.split() for line in (folder / "memory.stat").read_text().splitlines()
            )
            yield room + int(counts[cache])


def _ulimit_room() -> Iterator[int]:
    if sys.platform == "linux":
        import resource

        import psutil

        used = psutil.Process().memory_info()
        for kind, size in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - size
