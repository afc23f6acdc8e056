"""Which files a running program holds open. Replacing one would leave that program writing to a file with no name."""

import fcntl
import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from ctxproxy.workspace import sqlite_files
from ctxproxy.workspace.model import Change, has_content, is_ignored

_SMALLEST_PAGE = 512


def in_use(root: bytes, edits: Iterable[Change]) -> set[bytes]:
    """The edited paths that belong to an open database, or are ignored and open for writing."""
    mains: dict[bytes, list[bytes]] = {}
    ignored = set()
    for edit in (edit for edit in edits if not edit.source):
        if edit.path.endswith(sqlite_files.SIDECARS) or (
            has_content(edit.before) and edit.before.size % _SMALLEST_PAGE == 0
        ):
            mains.setdefault(sqlite_files.main_of(edit.path), []).append(edit.path)
        if edit.before and edit.before.kind == "file" and is_ignored(edit.before, edit.after):
            ignored.add(edit.path)
    databases = {main for main in mains if sqlite_files.is_database(root + b"/" + main)}
    return {path for held in _held_open(root, databases, ignored) for path in mains.get(held, [held])}


def is_open_database(root: bytes, path: bytes) -> bool:
    return sqlite_files.is_database(root + b"/" + path) and bool(_held_open(root, [path], ()))


def _held_open(root: bytes, databases: Collection[bytes], others: Collection[bytes]) -> set[bytes]:
    """Those of the `databases` that are open at all, and those of the `others` that are open for writing."""
    if not databases and not others:
        return set()
    import psutil

    held = {path for path in databases if _is_locked(root + b"/" + path)}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            for file in process.open_files():
                path = os.fsencode(file.path).removeprefix(root + b"/")
                # macOS does not tell the mode.
                if path in databases or (path in others and getattr(file, "mode", "w") != "r"):
                    held.add(path)
    return held


def _is_locked(path: bytes) -> bool:
    """SQLite's locks also show a program whose files we may not list, as one in a container."""
    try:
        fd = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    finally:
        os.close(fd)
    return False
