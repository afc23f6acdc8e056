"""Detecting a corrupt database file, and moving it out of the way. It is never deleted."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError
from ctxproxy.sqlite.file import replacing

STORE_ERRORS = (CtxproxyError, sqlite3.Error, OSError)
"""What any use of the store may raise when it is locked, full, corrupt or too new."""
SET_ASIDE = "damaged"
"""The folder, beside the databases, that holds those set aside."""
_MOST_FAULTS = 5


def is_corruption(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return error is not None and is_corruption(error.__cause__)


def corruption_in(path: Path) -> list[str]:
    """What SQLite finds wrong with the file. Raises if it cannot tell."""
    if not path.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            return [row[0] for row in connection.execute(f"PRAGMA integrity_check({_MOST_FAULTS})") if row[0] != "ok"]
    except sqlite3.Error as error:
        if is_corruption(error):
            return [str(error)]
        raise


def set_aside(path: Path, *, only_if_corrupt: bool = True) -> Path | None:
    """Where the file went. None if it is sound, as when another process has replaced it already."""
    with replacing(path):
        if not path.exists() or (only_if_corrupt and not corruption_in(path)):
            return None
        folder = private_folder(path.parent / SET_ASIDE / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
        # The file itself goes last, so that a new file of that name is never opened with the old log.
        for name in (f"{path.name}-wal", f"{path.name}-shm", path.name):
            with suppress(FileNotFoundError):
                path.with_name(name).rename(folder / name)
        return folder / path.name
