"""The catalogue's journal mode depends on the kind of drive that it is on."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ragkit.core.errors import ConfigError

_NETWORK = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|9p|drvfs|afs|ceph|lustre|gpfs|beegfs|glusterfs"
    r"|vboxsf|virtiofs|fuse(\..+)?|macfuse|osxfuse"  # FUSE is mostly sshfs and cloud buckets
)
_LINUX_MOUNTS = Path("/proc/self/mounts")
_DRIVE_REMOTE = 4


def required_journal(location: Path) -> str | None:
    """Return the journal mode that a location needs, or None if any will do.

    WAL needs shared memory, which a network drive cannot give.
    """
    if named := os.environ.get("RAGKIT_JOURNAL", "").lower():
        if named not in ("wal", "delete"):
            raise ConfigError(f"RAGKIT_JOURNAL is wal or delete, not {named!r}.")
        return named
    return "delete" if _is_on_network(location) else None


def _is_on_network(path: Path) -> bool:
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE)
    kinds = _mounts()
    nearest = next((kinds[str(p)] for p in (path, *path.parents) if str(p) in kinds), "")
    return bool(_NETWORK.fullmatch(nearest))


def _mounts() -> dict[str, str]:
    """Return the type of file system at each mount point, or nothing if the system won't say."""
    with suppress(OSError):
        rows = (line.split(" ") for line in os.fsdecode(_LINUX_MOUNTS.read_bytes()).split("\n"))
        return {_unescape_mount_point(row[1]): row[2] for row in rows if len(row) > 2}
    with suppress(OSError, subprocess.SubprocessError):  # macOS and the BSDs
        listed = subprocess.run(["/sbin/mount"], capture_output=True, timeout=5).stdout
        return dict(re.findall(r" on (/.*) \((\w+)", os.fsdecode(listed)))
    return {}


def _unescape_mount_point(point: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point)
