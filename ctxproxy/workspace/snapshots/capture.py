"""The second half of a snapshot: reading the files that a scan found changed, and storing the manifests."""

import errno
import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from stat import S_IMODE, S_ISLNK, S_ISREG

from ctxproxy.workspace import sqlite_files
from ctxproxy.workspace.disk import FOLDER_FLAGS, raise_if_ours, read_exactly, read_regular, stamp_of
from ctxproxy.workspace.model import Limits, has_content, join
from ctxproxy.workspace.snapshots import budget, listing
from ctxproxy.workspace.snapshots.listing import Visit
from ctxproxy.workspace.storage import manifest
from ctxproxy.workspace.storage.database import Database
from ctxproxy.workspace.storage.objects import BackgroundWriter, Writer

# A file can change again within one tick of the file system's clock and keep its stamp. The coarsest tick is 2 s.
SETTLE_NS = 2_000_000_000

_PROGRESS_EVERY = 200


def capture(
    db: Database, root: bytes, visits: Iterable[Visit], limits: Limits, progress: Callable[[int], None] | None
) -> None:
    with closing(BackgroundWriter(db)) as writer:
        changed = _store_folders(writer, root, visits, limits, progress)
    listing.save(db, root, changed)


def _store_folders(
    writer: Writer, root: bytes, visits: Iterable[Visit], limits: Limits, progress: Callable[[int], None] | None
) -> list[tuple[bytes, listing.Listing]]:
    """Gives the listings that the stat cache does not hold yet."""
    changed = []
    files_read = 0
    # Each folder after those that it holds.
    for visit in sorted(visits, key=lambda visit: visit.path, reverse=True):
        new, old = visit.listing, visit.old
        reader = _Reader(writer, root, visit, limits)
        # In the order of their names, so that a checkout reads each pack once.
        with closing(reader):
            for name in sorted(visit.unread):
                reader.read(name)
                files_read += 1
                if progress and files_read % _PROGRESS_EVERY == 0:
                    progress(files_read)
        reader.seal_databases()
        for name, child in new.children.items():
            if name not in new.rows:
                ignored = bool(child.given and child.given.depth_ignored)
                new.rows[name] = manifest.row("dir", child.mode, child.digest, ignored=ignored)
        same = old.digest and new.rows == old.rows
        new.digest = old.digest if same else writer.add("manifests", manifest.encode(new.rows))
        if not same or (new.stamps, new.scope_key, new.excepted) != (old.stamps, old.scope_key, old.excepted):
            changed.append((visit.path, new))
    writer.flush()
    if progress and files_read % _PROGRESS_EVERY:
        progress(files_read)
    return changed


class _Reader:
    """Fills in the rows of one folder's unread files."""

    def __init__(self, writer: Writer, root: bytes, visit: Visit, limits: Limits) -> None:
        self._writer = writer
        self._visit, self._into = visit, visit.listing
        self._folder = root + b"/" + visit.path if visit.path else root
        self._limit = limits.max_file_bytes
        self._settled = time.time_ns() - SETTLE_NS
        # Opening files by name in an open folder is quicker. If this fails, reading each by its path says why.
        self._fd: int | None = None
        if visit.unread and not visit.families:
            with suppress(OSError):
                self._fd = os.open(self._folder, FOLDER_FLAGS)

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)

    def read(self, name: bytes) -> None:
        visit = self._visit
        if name not in visit.unread:  # It was read with its database.
            return
        visit.unread.remove(name)
        # The short way, for an ordinary file that still has the size that the scan saw.
        stamp = None if self._fd is None or name in visit.ignored else visit.scanned.get(name)
        data = read_exactly(name, stamp[0], self._fd) if stamp and S_ISREG(stamp[1]) else None
        if stamp is None or data is None or data.startswith(sqlite_files.HEADER):
            self._read_any(name)
            return
        size, mode, _, _, ctime_ns, _ = stamp
        self._into.rows[name] = manifest.row("file", S_IMODE(mode), self._writer.add("blobs", data), size)
        if ctime_ns < self._settled:
            self._into.stamps[name] = stamp

    def _read_any(self, name: bytes) -> None:
        families = self._visit.families
        try:
            if families and name in families.get(main := sqlite_files.main_of(name), ()):
                self._read_database(families[main], name)
                return
            status, data = _content(self._folder + b"/" + name, self._limit)
            if data and data.startswith(sqlite_files.HEADER) and not name.endswith(sqlite_files.SIDECARS):
                self._read_database([name], name)
            elif data and name in self._into.taken and self._grows(name, status, data):
                self._into.rows[name] = budget.GROWING
                self._into.drop_candidate(name)
            else:
                self._store(name, status, data)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise_if_ours(error)
            self._skip(name, "unreadable")

    def seal_databases(self) -> None:
        rows = self._into.rows
        for family in self._visit.families.values():
            entries = {name: manifest.entry_of(rows[name]) for name in family if name in rows}
            for name, entry in entries.items():
                if has_content(entry):
                    rows[name] = manifest.flagged(rows[name], entry.ignored, sqlite_files.seal_of(entries))

    def _read_database(self, family: list[bytes], due: bytes) -> None:
        visit, rows = self._visit, self._into.rows
        wanted = [name for name in family if name == due or name in visit.unread or name in self._into.stamps]
        found = sqlite_files.read_together(self._folder, family[0], self._limit)
        # A sidecar that the scan did not see belongs to a write that has begun since.
        busy = found is None or any(data and name not in family for name, (_, data) in found.items())
        for name in wanted:
            visit.unread.discard(name)
            rows.pop(name, None)
            self._into.stamps.pop(name, None)
            if busy:
                self._skip(name, "busy", mtime_ns=time.time_ns())
            elif found and name in found:
                self._store(name, *found[name])

    def _grows(self, name: bytes, status: os.stat_result, data: bytes) -> bool:
        row, appends = self._visit.old.rows.get(name), self._into.appends
        before = manifest.entry_of(row) if row else None
        if not has_content(before) or len(data) == before.size or self._into.candidates[name].rank <= 1:
            return False
        if len(data) < before.size or manifest.digest_of(data[: before.size]) != before.digest:
            appends.pop(name, None)
            return False
        count = budget.count_append(self._into, name, status.st_mtime_ns)
        return budget.is_growing(join(self._visit.path, name), len(data), count)

    def _store(self, name: bytes, status: os.stat_result, data: bytes | None) -> None:
        mode = status.st_mode
        if data is None:
            if S_ISREG(mode):
                self._skip(name, "too-large", status.st_size, status.st_mtime_ns)
            else:
                self._skip(name, "special")
            return
        digest, ignored = self._writer.add("blobs", data), name in self._visit.ignored
        if S_ISLNK(mode):
            self._into.rows[name] = manifest.row("link", 0, digest, len(data), ignored)
        else:
            self._into.rows[name] = manifest.row("file", S_IMODE(mode), digest, len(data), ignored)
        if status.st_ctime_ns < self._settled:
            self._into.stamps[name] = stamp_of(status)

    def _skip(self, name: bytes, why: str, size: int = 0, mtime_ns: int = 0) -> None:
        if name in self._visit.ignored:
            self._into.rows[name] = manifest.ignored_row(why, size, mtime_ns)
        elif why == "busy":
            self._into.rows[name] = manifest.skipped_row("unreadable", size, mtime_ns, why)
        else:
            self._into.rows[name] = manifest.skipped_row(why, size, mtime_ns)


def _content(path: bytes, limit: int) -> tuple[os.stat_result, bytes | None]:
    try:
        return read_regular(path, limit)
    except OSError as error:
        if error.errno not in (errno.ELOOP, errno.EMLINK):
            raise
        return os.lstat(path), os.readlink(path)
