"""The second half of a snapshot: reading the files that a scan found changed, and storing the manifests."""

import errno
import os
import time
from collections.abc import Callable
from stat import S_IMODE, S_ISREG

from ctxproxy.workspace import listing, manifest
from ctxproxy.workspace.database import Database
from ctxproxy.workspace.disk import raise_if_ours, read_regular, stamp_of
from ctxproxy.workspace.model import join
from ctxproxy.workspace.objects import Writer
from ctxproxy.workspace.scan import Visit

# A file can change again within one tick of the file system's clock and keep its stamp. The coarsest tick is 2 s.
SETTLE_NS = 2_000_000_000

_PROGRESS_EVERY = 200


def capture(
    db: Database, root: bytes, visits: list[Visit], max_file_bytes: int, progress: Callable[[int], None] | None
) -> None:
    writer = Writer(db)
    changed = []
    files_read = 0
    for visit in visits:
        new, old = visit.listing, visit.old
        for name in visit.unread:
            _read(writer, root + b"/" + join(visit.path, name), name, new, max_file_bytes)
            files_read += 1
            if progress and files_read % _PROGRESS_EVERY == 0:
                progress(files_read)
        for name, child in new.children.items():
            if name not in new.rows:
                new.rows[name] = manifest.row("dir", child.mode, child.digest)
        same = old.digest and new.rows == old.rows
        new.digest = old.digest if same else writer.add("manifests", manifest.encode(new.rows))
        if not same or (new.stamps, new.scope_key, new.excepted) != (old.stamps, old.scope_key, old.excepted):
            changed.append((visit.path, new))
    writer.flush()
    listing.save(db, root, changed)
    if progress and files_read % _PROGRESS_EVERY:
        progress(files_read)


def _read(writer: Writer, path: bytes, name: bytes, into: listing.Listing, limit: int) -> None:
    started = time.time_ns()
    try:
        status, data = _content(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise_if_ours(error)
        into.rows[name] = manifest.skipped_row("unreadable")
        return
    if data is None:
        grew = manifest.skipped_row("too-large", status.st_size, status.st_mtime_ns)
        into.rows[name] = grew if S_ISREG(status.st_mode) else manifest.skipped_row("special")
        return
    digest = writer.add("blobs", data)
    if S_ISREG(status.st_mode):
        into.rows[name] = manifest.row("file", S_IMODE(status.st_mode), digest, len(data))
    else:
        into.rows[name] = manifest.row("link", 0, digest, len(data))
    if status.st_ctime_ns < started - SETTLE_NS:
        into.stamps[name] = stamp_of(status)


def _content(path: bytes, limit: int) -> tuple[os.stat_result, bytes | None]:
    try:
        return read_regular(path, limit)
    except OSError as error:
        if error.errno not in (errno.ELOOP, errno.EMLINK):
            raise
        return os.lstat(path), os.readlink(path)
