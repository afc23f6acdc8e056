"""A value that changes with every operation, and that a proxy can read without opening the store."""

import os
from pathlib import Path

from ctxproxy.config import write_private


def renew(home: Path) -> None:
    """Call it inside the operation's transaction."""
    write_private(home / "rules-stamp", os.urandom(8))


def read(home: Path) -> bytes:
    try:
        with open(home / "rules-stamp", "rb", buffering=0) as file:
            return file.read(8)
    except FileNotFoundError:
        return b""
    except OSError:
        return os.urandom(8)
