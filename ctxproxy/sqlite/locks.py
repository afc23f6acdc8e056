"""File locks. The kernel releases them when a process dies, so none is ever left behind."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxproxy.errors import CtxproxyError


@contextmanager
def file_lock(path: Path, *, shared: bool = False) -> Iterator[None]:
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise CtxproxyError(f"Cannot open {path}: {error.strerror}. Make its folder writable.") from error
    try:
        fcntl.flock(fd, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        # A child forked meanwhile shares the lock, and closing alone would leave it held.
        fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


class _Held(threading.local):
    def __init__(self) -> None:
        self.paths: set[Path] = set()


_held = _Held()


@contextmanager
def reentrant_lock(path: Path) -> Iterator[None]:
    """Exclusive across threads and processes. The thread that holds it may take it again."""
    held = _held.paths
    if path in held:
        yield
        return
    with file_lock(path):
        held.add(path)
        try:
            yield
        finally:
            held.discard(path)
