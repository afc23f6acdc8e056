"""A workspace on the disk, and the taking of its snapshots."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.sqlite.locks import reentrant_lock
from ctxproxy.workspace import git
from ctxproxy.workspace.model import Limits, NotSnapshotted, is_ignored, split
from ctxproxy.workspace.repository.tracking import Tracker
from ctxproxy.workspace.snapshots import listing
from ctxproxy.workspace.snapshots.capture import capture
from ctxproxy.workspace.snapshots.growing import GrowingFiles
from ctxproxy.workspace.snapshots.ignore import Ignores
from ctxproxy.workspace.snapshots.listing import Listing
from ctxproxy.workspace.snapshots.scan import Scan, Touched
from ctxproxy.workspace.snapshots.watcher import Watcher
from ctxproxy.workspace.storage import collect, journal, objects, still_ignored
from ctxproxy.workspace.storage.manifest import digest_of
from ctxproxy.workspace.storage.store import FileStore

# A folder past the limits is scanned again after this long, since it may have shrunk.
RETRY_SECONDS = 600

_DEFAULT_LIMITS = Limits()


class Folder:
    def __init__(
        self, root: Path, store: FileStore, limits: Limits = _DEFAULT_LIMITS, skip: Sequence[Path] = ()
    ) -> None:
        self.root = root.resolve()
        self.store = store
        self.limits = limits
        self._path = bytes(self.root)
        self._lock_file = store.db.locks / digest_of(self._path)[:32]
        self._skip = [*skip, *store.db.files(), store.db.locks, Path(f"{store.path}.replacing")]
        self._ignores = Ignores(self.root, limits, self._skip)
        self.repository = Tracker(self.root, store, self._ignores.is_excluded, limits.max_file_bytes)
        self._holder = os.urandom(8).hex()
        self._watcher: Watcher | None = None
        self._last = Listing()
        self._damage_seen = 0
        self._growing = GrowingFiles(self._path)
        # The folder that the watcher has covered without a gap since the last snapshot, as device and inode.
        self._watched_folder: tuple[int, int] | None = None
        self._refusal: tuple[float, str] | None = None

    @property
    def watching(self) -> bool:
        return self._watcher is not None

    @property
    def has_news(self) -> bool:
        """Whether the watcher has seen a change, or git has made one, that no snapshot has yet. It takes no lock."""
        watcher = self._watcher
        return (watcher is not None and watcher.has_events()) or self.repository.has_news

    def watch(self) -> None:
        """Where the system allows it. The next snapshot sets the watches, and those after it use them."""
        with self.locked():
            if self._watcher is None and not git.too_broad(self.root):
                self._watcher, self._watched_folder = Watcher.start(self._path), None

    def locked(self) -> AbstractContextManager[None]:
        return reentrant_lock(self._lock_file)

    def snapshot(self, full: bool = False, progress: Callable[[int], None] | None = None) -> str:
        """The id of a tree that holds the folder as it is now. `progress` is given the count of files read so far."""
        if what := git.too_broad(self.root):
            raise NotSnapshotted(
                f"Files are not recorded: {self.root} is {what}. Start in a project folder, or name one with "
                "`--workspace DIR`."
            )
        with self.locked(), self.store.uncollected():
            if self._refusal and time.monotonic() < self._refusal[0]:
                raise NotSnapshotted(self._refusal[1])
            try:
                tree = self._take(full, progress)
            except NotSnapshotted as refusal:
                self._refusal = time.monotonic() + RETRY_SECONDS, str(refusal)
                raise
            except OSError as error:
                raise CtxproxyError(
                    f"Cannot snapshot {self.root}: {error.strerror}. Check that the folder exists and can be read."
                ) from error
            collect.pin(self.store.db, self._holder, tree, is_tree=True)
            return tree

    def invalidate(self, paths: Iterable[bytes]) -> None:
        """Makes the next snapshot read these files, whatever their stamps say. For changes that leave no trace."""
        with self.locked():
            self._watched_folder = None
            for path in paths:
                self._drop_stamp(path)
                self.store.db.query("DELETE FROM stat_cache WHERE root = ? AND path = ?", self._path, split(path)[0])

    def unshareable(self, paths: Iterable[bytes]) -> set[bytes]:
        """Those that git would ignore now, or that `exclude` names. They need not exist."""
        # Not `self._ignores`: refreshing that here would hide a change of the rules from the next snapshot.
        ignores = Ignores(self.root, replace(self.limits, include=()), self._skip)
        ignores.refresh(still_ignored.load(self.store.db, self._path))
        return ignores.unshareable(paths)

    def keep_ignoring(self) -> None:
        """Call before ignore rules are restored: what they ignore now then stays ignored."""
        with self.locked():
            found = {path for path, entry in self.store.walk(self.snapshot()) if is_ignored(entry)}
            ignored = [path for path in found if split(path)[0] not in found]
            still_ignored.add(self.store.db, self._path, self._ignores.ruled_out(ignored))

    def kept_ignored(self) -> list[bytes]:
        """Paths that no rule ignores any more, and that count as ignored because a restore took their rule back."""
        with self.locked():
            return sorted(self._still_ignored())

    def close(self) -> None:
        """Also lets collection drop this folder's latest snapshots, unless they are kept."""
        if self._watcher:
            with self.locked():
                self._stop_watching()
        if self._last.digest:
            # The pins expire by themselves if the store is closed already.
            with suppress(CtxproxyError):
                collect.unpin(self.store.db, self._holder)

    def _take(self, full: bool, progress: Callable[[int], None] | None) -> str:
        status = os.stat(self._path)
        identity = status.st_dev, status.st_ino
        # Should this snapshot fail, the events that it drained are lost, and the next one must scan.
        covered, self._watched_folder = self._watched_folder == identity, None
        self._check_cache()
        touched, complete = self._watcher.drain() if self._watcher else (set(), False)
        for path in touched:
            # A write through mmap can leave the stamp as it was, but closing the file is an event.
            self._drop_stamp(path)
        changed_verdicts = self._ignores.refresh(self._still_ignored())
        trusted = covered and complete and not full and changed_verdicts is not None
        scan, top = self._scan(
            Touched([*self._growing.paths_to_scan(touched), *(changed_verdicts or ())]) if trusted else None
        )
        if trusted and scan.saw_hard_link:
            # The file's other names changed with it, and had no event.
            scan, top = self._scan(None)
        capture(self.store.db, self._path, scan.visits.values(), self.limits, progress)
        self._growing.update(top, scan.growing)
        self._last, self._watched_folder = top, identity
        return top.digest

    def _scan(self, touched: Touched | None) -> tuple[Scan, Listing]:
        scan = Scan(self._path, self.limits, self._ignores, self._watcher)
        top = scan.run(self._last, touched)
        if self._watcher and self._watcher.exhausted:
            self._stop_watching()
        elif self._watcher and touched is None:
            self._watcher.drop_stale()
        return scan, top

    def _check_cache(self) -> None:
        """Reloads the last listing from the store if the content that it names was damaged or collected."""
        damage = objects.damage_count(self.store.db)
        if damage != self._damage_seen or not self.store.has(self._last.digest):
            self._last, self._damage_seen = listing.load(self.store.db, self._path), damage

    def _still_ignored(self) -> set[bytes]:
        paths = still_ignored.load(self.store.db, self._path)
        # Release nothing during a restore, when the .gitignore files are half changed.
        if paths and not journal.is_open(self.store.db, self._path):
            gone = {path for path in paths if not os.path.lexists(self._path + b"/" + path)}
            needless = gone | self._ignores.ruled_out(paths - gone)
            still_ignored.release(self.store.db, self._path, needless)
            paths -= needless
        return paths

    def _drop_stamp(self, path: bytes) -> None:
        folder, name = split(path)
        if found := self._last.find(folder):
            found.stamps.pop(name, None)

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None
