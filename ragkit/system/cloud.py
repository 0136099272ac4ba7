"""Work with the sync clients of Dropbox, OneDrive and iCloud."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ICLOUD_STUB = ".icloud"
# Windows: FILE_ATTRIBUTE_OFFLINE, FILE_ATTRIBUTE_RECALL_ON_OPEN and _RECALL_ON_DATA_ACCESS.
_RECALLED = 0x1000 | 0x40000 | 0x400000
_DATALESS = 0x40000000  # macOS: SF_DATALESS
_DROPBOX_IGNORED = "com.dropbox.ignored"
_FILE_PROVIDER_IGNORED = "com.apple.fileprovider.ignore#P"


def is_online_only(status: os.stat_result) -> bool:
    """Tell whether a file is a placeholder, which would be downloaded if it were opened."""
    return bool(
        getattr(status, "st_file_attributes", 0) & _RECALLED
        or getattr(status, "st_flags", 0) & _DATALESS
    )


def icloud_stub(path: Path) -> Path:
    """Return the hidden file that stands for an online-only one, before macOS 14."""
    return path.with_name(f".{path.name}{ICLOUD_STUB}")


def mark_ignored(folder: Path) -> None:
    """Ask sync clients to leave a folder on this machine, if its file system takes such a mark."""
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            Path(f"{folder}:{_DROPBOX_IGNORED}").write_text("1")
        elif sys.platform == "darwin":  # Python has no `setxattr` there.
            for name in (_DROPBOX_IGNORED, _FILE_PROVIDER_IGNORED):
                command = ["/usr/bin/xattr", "-w", name, "1", str(folder)]
                subprocess.run(command, capture_output=True, timeout=5)
        elif sys.platform == "linux":
            os.setxattr(folder, f"user.{_DROPBOX_IGNORED}", b"1")
