"""Reading the disk without following links and without blocking on a FIFO."""

import errno
import os
import stat
from collections.abc import Callable
from operator import attrgetter, itemgetter

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY

# What shows that a file has changed. Getters and not functions, since a scan calls them for every file.
Stamp = tuple[int, int, int, int, int, int]
stamp_of: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_size", "st_mode", "st_mtime_ns", "st_nlink", "st_ctime_ns", "st_ino"
)
size_in: Callable[[Stamp], int] = itemgetter(0)


def raise_if_ours(error: OSError) -> None:
    """Running out of descriptors or memory says nothing about the path, and must not be recorded as unreadable."""
    if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise error


def read_regular(
    path: bytes, limit: int, *, dir_fd: int | None = None, follow: bool = False
) -> tuple[os.stat_result, bytes | None]:
    """The file's status before the read, and its content: None if it is no regular file or is over the limit."""
    fd = os.open(path, _FILE_FLAGS | (0 if follow else os.O_NOFOLLOW), dir_fd=dir_fd)
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            return status, None
        data = os.read(fd, status.st_size + 1)
        if len(data) == status.st_size:
            return status, data
        chunks, total = [data], len(data)
        while total <= limit and (chunk := os.read(fd, max(status.st_size - total, 65536))):
            chunks.append(chunk)
            total += len(chunk)
        return status, b"".join(chunks) if total <= limit else None
    finally:
        os.close(fd)


def read_exactly(path: bytes, size: int, dir_fd: int | None) -> bytes | None:
    """The content, or None if it has another size or cannot be read. It saves `read_regular`'s call of fstat."""
    try:
        fd = os.open(path, _FILE_FLAGS | os.O_NOFOLLOW, dir_fd=dir_fd)
        try:
            # Unlike read, pread fails on a FIFO and takes nothing out of it.
            data = os.pread(fd, size + 1, 0)
        finally:
            os.close(fd)
    except OSError:
        return None
    return data if len(data) == size else None


def read_or_empty(path: bytes, *, follow: bool = True) -> bytes:
    """For files of rules and settings, where one that cannot be read counts as empty."""
    try:
        return read_regular(path, 100_000_000, follow=follow)[1] or b""
    except OSError as error:
        raise_if_ours(error)
        return b""
    except ValueError:  # A damaged file has named a path with a NUL in it.
        return b""
