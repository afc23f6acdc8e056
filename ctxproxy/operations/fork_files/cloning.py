"""Copying one file. A clone shares the original's blocks until either is written; a hard link would share writes."""

import fcntl
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from stat import S_IMODE

SQLITE_SIDECARS = ("-wal", "-shm", "-journal")
_FICLONE = 0x40049409
_QUIET_SECONDS = 2
"""A file may be written twice within one tick of its disk's clock, so only older times prove that it is at rest."""


def clone(source: str, target: str) -> bool:
    """False where the disk cannot, or the two are on different disks."""
    if sys.platform == "darwin":
        import ctypes

        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with suppress(OSError), open(source, "rb", 0) as old, open(target, "wb", 0) as new:
        fcntl.ioctl(new, _FICLONE, old.fileno())
        return True
    return False


def copy_file(source: str, target: str, status: os.stat_result, *, may_clone: bool = True) -> None:
    """The times stay, since build tools and Python's bytecode go by them."""
    if not (may_clone and clone(source, target)):
        shutil.copyfile(source, target)
    os.chmod(target, S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def copy_database(source: str, target: str) -> None:
    """One sound file with all that is committed, even while a program writes to the original."""
    _remove_database(target)
    before = _parts_of(source)
    for ending, status in before.items():
        with suppress(FileNotFoundError):
            copy_file(source + ending, target + ending, status)
    is_at_rest = all(time.time() - status.st_mtime > _QUIET_SECONDS for status in before.values())
    is_unchanged = _stamps(before) == _stamps(_parts_of(source))
    # Asking SQLite is the last resort: even a reader takes locks, and may leave sidecar files in the original.
    if not (is_unchanged and (is_at_rest or len(before) == 1)) and _back_up(source, target):
        os.chmod(target, S_IMODE(before[""].st_mode))
    elif len(before) > 1:
        # Reading the copy folds its log in, or rolls its journal back.
        with suppress(sqlite3.Error), closing(sqlite3.connect(target)) as copy:
            copy.execute("PRAGMA schema_version")


def _back_up(source: str, target: str) -> bool:
    """False if a program keeps the database locked."""
    draft = f"{target}.{os.urandom(4).hex()}"
    try:
        with closing(sqlite3.connect(f"{Path(source).as_uri()}?mode=ro", uri=True, timeout=2)) as original:
            # `backup` would wait for a lock for ever. With a read under way, it needs none.
            original.execute("BEGIN")
            original.execute("SELECT count(*) FROM sqlite_master").fetchall()
            with closing(sqlite3.connect(draft)) as copy:
                original.backup(copy)
    except sqlite3.Error:
        _remove_database(draft)
        return False
    _remove_database(target)
    os.rename(draft, target)
    return True


def _parts_of(database: str) -> dict[str, os.stat_result]:
    parts = {"": os.stat(database)}
    for ending in ("-wal", "-journal"):
        with suppress(FileNotFoundError):
            parts[ending] = os.stat(database + ending)
    return parts


def _stamps(parts: dict[str, os.stat_result]) -> dict[str, tuple[int, int]]:
    return {ending: (status.st_size, status.st_mtime_ns) for ending, status in parts.items()}


def _remove_database(path: str) -> None:
    for ending in ("", *SQLITE_SIDECARS):
        Path(path + ending).unlink(missing_ok=True)
