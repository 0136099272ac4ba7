"""The token that a server has when it is given none."""

import hashlib
import json
import logging
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

import click

from ragkit.core.filters import Where
from ragkit.system.files import atomic_write

_TOKEN = re.compile(rb"[0-9a-f]{48}")

log = logging.getLogger("ragkit")


def default_token(folder: Path, where: Where | None) -> str:
    """Return this user's token for a folder and a filter, and make one on first use.

    Each pair has its own, so that a link that is passed on opens no other documents. It is kept
    with the user's settings, since an index may be shared and the model cache may be copied.
    """
    served = json.dumps([str(folder.expanduser().resolve()), where], sort_keys=True, default=str)
    name = hashlib.sha256(served.encode()).hexdigest()[:16]
    path = Path(click.get_app_dir("ragkit")) / "tokens" / name
    with suppress(OSError):
        is_private = os.name == "nt" or not path.stat().st_mode & 0o077
        if is_private and _TOKEN.fullmatch(stored := path.read_bytes()):
            return stored.decode()
    token = secrets.token_hex(24)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        with atomic_write(path) as file:
            file.write(token.encode())
        path.chmod(0o600)
    except OSError as error:
        log.warning(
            "The token cannot be kept in %s (%s), so the next start has another. "
            "For one that lasts, set RAGKIT_TOKEN.",
            path.parent,
            error.strerror,
        )
    return token
