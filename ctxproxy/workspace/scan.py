"""The first half of a snapshot: listing folders, to find what must be read.

Nothing is read or stored yet, so a folder past the limits costs a walk and no disk.
"""

import os
from dataclasses import dataclass, replace
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from ctxproxy.workspace import git
from ctxproxy.workspace.disk import FOLDER_FLAGS, Stamp, raise_if_ours, size_in, stamp_of
from ctxproxy.workspace.ignore import Ignores, Scope, Verdict
from ctxproxy.workspace.listing import Listing
from ctxproxy.workspace.manifest import skipped_row
from ctxproxy.workspace.model import SCRATCH_PREFIX, Limits, NotSnapshotted, display, join
from ctxproxy.workspace.touched import Touched
from ctxproxy.workspace.watcher import Watcher

MAX_DEPTH = 100

_IGNORED = skipped_row("ignored")
_UNREADABLE = skipped_row("unreadable")
_NOTHING = Listing()


@dataclass(slots=True)
class Visit:
    """A folder whose manifest may have to be written anew."""

    path: bytes
    listing: Listing
    old: Listing
    unread: list[bytes]


class Scan:
    def __init__(self, root: bytes, limits: Limits, ignores: Ignores, watcher: Watcher | None) -> None:
        self._root = root
        self._limits = limits
        self._ignores = ignores
        self._watcher = watcher
        self._files = self._size = 0
        # Each folder comes after those that it holds.
        self.visits: list[Visit] = []
        self.saw_hard_link = False

    def run(self, old: Listing, touched: Touched | None) -> Listing:
        """With `touched`, trusts `old` for every other path."""
        return self._folder(b"", self._ignores.outer_scope(), old, touched)

    def _folder(self, path: bytes, given: Scope, old: Listing, touched: Touched | None) -> Listing:
        if touched is None or old.given is None or old.given.key != given.key:
            return self._list(path, given, old, None)
        if path in touched.names:
            return self._list(path, given, old, touched)
        ways_down = touched.ways_down.get(path)
        if ways_down is None:
            self._count(old.files, old.size)
            return old
        if not ways_down <= old.children.keys():
            return self._list(path, given, old, touched)
        return self._pass_through(path, old, ways_down, touched)

    def _pass_through(self, path: bytes, old: Listing, ways_down: set[bytes], touched: Touched) -> Listing:
        """A folder in which nothing happened, on the way to one in which something did."""
        new = replace(old, rows=dict(old.rows), children=dict(old.children), digest="")
        below = {name: new.children.pop(name) for name in ways_down}
        for name, child in below.items():
            del new.rows[name]
            new.files -= child.files
            new.size -= child.size
        self._count(new.files, new.size)
        for name, child in below.items():
            assert child.given is not None
            self._descend(path, name, child.mode, child.given, new, child, touched)
        self.visits.append(Visit(path, new, old, []))
        return new

    def _list(self, path: bytes, given: Scope, old: Listing, touched: Touched | None) -> Listing:
        folder = self._root + b"/" + path if path else self._root
        if self._watcher:
            # Before listing, so that nothing can happen unseen in between.
            self._watcher.add(folder, path)
        stamps, unreadable = _stamps_in(folder)
        if path and b".git" in stamps and git.is_linked_worktree(folder):
            raise _Worktree
        scope = self._ignores.enter(given, folder, stamps)
        same_rules = old.scope_key == scope.key
        if same_rules and stamps == old.stamps and len(stamps) == len(old.rows) and not (old.excepted or unreadable):
            # The commonest case by far: only files, and each as it was.
            old.given, old.children, old.files, old.size = given, {}, len(stamps), sum(map(size_in, stamps.values()))
            self._count(old.files, old.size)
            return old
        new = Listing(scope.key, dict.fromkeys(unreadable, _UNREADABLE), given=given)
        unread, subfolders = self._sort_out(folder, stamps, scope, old, new)
        self._count(new.files, new.size)
        for name, mode, verdict in subfolders:
            # A folder that an event names may be another one under the same name.
            trusted = None if touched is None or name in touched.names.get(path, ()) else touched
            self._descend(path, name, mode, scope.under(verdict), new, old.children.get(name, _NOTHING), trusted)
        self.visits.append(Visit(path, new, old, unread))
        return new

    def _sort_out(
        self, folder: bytes, stamps: dict[bytes, Stamp], scope: Scope, old: Listing, new: Listing
    ) -> tuple[list[bytes], list[tuple[bytes, int, Verdict]]]:
        """Fills in the rows that need no reading. Gives the files to read and the subfolders to enter."""
        unread, subfolders = [], []
        same_rules = old.scope_key == scope.key
        for name, stamp in stamps.items():
            size, mode, mtime_ns, links, _, _ = stamp
            unchanged = old.stamps.get(name) == stamp
            if not (unchanged and same_rules and name not in old.excepted):
                if name.startswith(SCRATCH_PREFIX) or (name == b".git" and folder == self._root):
                    continue
                verdict = self._ignores.judge(scope, folder + b"/" + name, name, S_ISDIR(mode))
                if skipped := self._skipped(name, verdict, mode, size, mtime_ns):
                    new.rows[name] = skipped
                    continue
                if S_ISDIR(mode):
                    subfolders.append((name, S_IMODE(mode), verdict))
                    continue
                if verdict is Verdict.EXCEPTED:
                    new.excepted.add(name)
            new.files += 1
            new.size += size
            if unchanged:
                new.rows[name], new.stamps[name] = old.rows[name], stamp
            else:
                unread.append(name)
                self.saw_hard_link |= links > 1
        return unread, subfolders

    def _skipped(self, name: bytes, verdict: Verdict, mode: int, size: int, mtime_ns: int) -> bytes | None:
        if name == b".git":
            return skipped_row("repository")
        if verdict is Verdict.IGNORED:
            return _IGNORED
        if S_ISREG(mode):
            return skipped_row("too-large", size, mtime_ns) if size > self._limits.max_file_bytes else None
        return None if S_ISDIR(mode) or S_ISLNK(mode) else skipped_row("special")

    def _descend(
        self, path: bytes, name: bytes, mode: int, scope: Scope, parent: Listing, old: Listing, touched: Touched | None
    ) -> None:
        if path.count(b"/") + 1 >= MAX_DEPTH:
            parent.rows[name] = skipped_row("too-deep")
            return
        try:
            child = self._folder(join(path, name), scope, old, touched)
        except (FileNotFoundError, NotADirectoryError):
            return
        except _Worktree:
            parent.rows[name] = skipped_row("worktree")
        except OSError as error:
            raise_if_ours(error)
            parent.rows[name] = _UNREADABLE
        else:
            child.mode = mode
            parent.children[name] = child
            parent.files += child.files
            parent.size += child.size

    def _count(self, files: int, size: int) -> None:
        self._files += files
        self._size += size
        if self._files > self._limits.max_files:
            raise self._refusal(f"{self._limits.max_files:,} files", "max_files")
        if self._size > self._limits.max_total_bytes:
            raise self._refusal(f"{self._limits.max_total_bytes:,} bytes", "max_total_bytes")

    def _refusal(self, limit: str, setting: str) -> NotSnapshotted:
        return NotSnapshotted(
            f"Files are not recorded: {display(self._root)} holds more than {limit}. Narrow it with `--workspace DIR`, "
            f"leave some out with the `exclude` setting, or raise `{setting}`."
        )


def _stamps_in(folder: bytes) -> tuple[dict[bytes, Stamp], list[bytes]]:
    """Also gives the names that can be listed but not looked at."""
    stamps, unreadable = {}, []
    fd = os.open(folder, FOLDER_FLAGS)
    try:
        for name in os.listdir(folder):
            try:
                stamps[name] = stamp_of(os.lstat(name, dir_fd=fd))
            except FileNotFoundError:
                continue
            except OSError:
                unreadable.append(name)
    finally:
        os.close(fd)
    return stamps, unreadable


class _Worktree(Exception):
    """The folder is another checkout, and whoever works there owns it."""
