"""The first half of a snapshot: listing folders, to find what must be read.

Nothing is read or stored yet, so a folder past the limits costs a walk and no disk.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from stat import S_IMODE

from ctxproxy.workspace import git, names
from ctxproxy.workspace.disk import FOLDER_FLAGS, Stamp, raise_if_ours, size_in, stamp_of
from ctxproxy.workspace.model import Limits, NotSnapshotted, display, join, parents, split
from ctxproxy.workspace.snapshots import budget
from ctxproxy.workspace.snapshots.classifier import Classifier
from ctxproxy.workspace.snapshots.growing import MUTED_ENTRIES
from ctxproxy.workspace.snapshots.ignore import Ignores, Scope
from ctxproxy.workspace.snapshots.listing import Listing, Visit
from ctxproxy.workspace.snapshots.watcher import Watcher
from ctxproxy.workspace.storage.manifest import ignored_row, skipped_row

MAX_DEPTH = 100

_UNREADABLE = skipped_row("unreadable")
_NOTHING = Listing()


class Touched:
    """The paths that may have changed. For each folder: the names in it, and the subfolders that lead to more."""

    def __init__(self, paths: Iterable[bytes]) -> None:
        self.names: dict[bytes, set[bytes]] = {}
        self.subfolders: dict[bytes, set[bytes]] = {}
        for path in paths:
            folder, name = split(path)
            self.names.setdefault(folder, set()).add(name)
        for folder in self.names:
            for path in (folder, *parents(folder)) if folder else ():
                above, name = split(path)
                self.subfolders.setdefault(above, set()).add(name)


class Scan:
    def __init__(self, root: bytes, limits: Limits, ignores: Ignores, watcher: Watcher | None) -> None:
        self._root = root
        self._limits = limits
        self._ignores = ignores
        self._watcher = watcher
        self._files = self._size = 0
        self._entries = budget.EntryBudget()
        self._top = _NOTHING
        self.visits: dict[bytes, Visit] = {}
        self.saw_hard_link = False
        # For each growing file: whether the watcher has stopped reporting writes in its folder.
        self.growing: dict[bytes, bool] = {}

    def run(self, old: Listing, touched: Touched | None) -> Listing:
        """With `touched`, trusts `old` for every other path."""
        self._top = self._folder(b"", self._ignores.outer_scope(), old, touched)
        new_candidates = any(visit.listing.candidates != visit.old.candidates for visit in self.visits.values())
        if touched is None or new_candidates or self._top.candidate_count != old.candidate_count:
            for path, candidate, taken in list(budget.changes(self._top, self._limits)):
                self._visit(path).set_taken(candidate, taken)
        return self._top

    def _visit(self, path: bytes) -> Visit:
        """The folder's visit. One is made, with those above it, if the scan found the folder unchanged."""
        if path not in self.visits:
            above, name = split(path)
            parent = self._visit(above).listing if path else None
            old = parent.children[name] if parent else self._top
            new = replace(old, rows=dict(old.rows), children=dict(old.children), digest="")
            if parent:
                parent.children[name] = new
                parent.rows.pop(name, None)
            else:
                self._top = new
            self.visits[path] = Visit(path, new, old)
        return self.visits[path]

    def _folder(self, path: bytes, given: Scope, old: Listing, touched: Touched | None) -> Listing:
        looked = self._entries.used
        if touched is None or old.given is None or old.given.key != given.key:
            new = self._list(path, given, old, None)
        elif path in touched.names or not touched.subfolders.get(path, set()) <= old.children.keys():
            new = self._list(path, given, old, touched)
        elif path in touched.subfolders:
            new = self._pass_through(path, given, old, touched)
        else:
            new = old
            self._count(old.files, old.size)
            self._entries.used += old.ignored_entries
        new.ignored_entries = self._entries.used - looked
        return new

    def _pass_through(self, path: bytes, given: Scope, old: Listing, touched: Touched) -> Listing:
        """A folder in which nothing happened, on the way to one in which something did."""
        new = replace(old, rows=dict(old.rows), children=dict(old.children), digest="")
        below = {name: new.children.pop(name) for name in sorted(touched.subfolders[path])}
        if given.depth_ignored == 1:
            self._entries.floor = self._entries.used + len(old.rows)
        for name, child in below.items():
            del new.rows[name]
            new.files -= child.files
            new.size -= child.size
            new.candidate_count -= child.candidate_count
            new.ignored_entries -= child.ignored_entries
        self._count(new.files, new.size)
        self._entries.used += new.ignored_entries
        for name, child in below.items():
            assert child.given is not None
            self._descend(path, name, child.mode, child.given, new, child, touched)
        self.visits[path] = Visit(path, new, old)
        return new

    def _list(self, path: bytes, given: Scope, old: Listing, touched: Touched | None) -> Listing:
        folder = self._root + b"/" + path if path else self._root
        if self._watcher:
            # Before listing, so that nothing can happen unseen in between.
            self._watcher.add(folder, path)
        if given.depth_ignored and not self._ignores.is_wanted(given, path):
            self._admit(folder, given)
        stamps, unreadable = _stamps_in(folder)
        if path and b".git" in stamps and git.is_linked_worktree(folder):
            raise _LeftOut(ignored_row("worktree") if given.depth_ignored else skipped_row("worktree"))
        scope = self._ignores.enter(given, folder, stamps)
        if path and self._ignores.ignores_itself(scope, folder, stamps):
            raise _LeftOut(ignored_row("generated"))
        same_rules = old.scope_key == scope.key
        if same_rules and stamps == old.stamps and len(stamps) == len(old.rows) and not (old.excepted or unreadable):
            # The commonest case by far: only files, and each as it was.
            old.given, old.children, old.files, old.size = given, {}, len(stamps), sum(map(size_in, stamps.values()))
            self._count(old.files, old.size)
            return old
        new = Listing(scope.key, dict.fromkeys(unreadable, _UNREADABLE), given=given)
        visit = Visit(path, new, old, stamps)
        found = Classifier(visit, folder, stamps, scope, self._ignores, self._limits)
        found.run()
        self.saw_hard_link |= found.saw_hard_link
        if found.growing and self._watcher:
            muted = len(stamps) <= MUTED_ENTRIES
            self._watcher.add(folder, path, writes=not muted)
            self.growing |= dict.fromkeys(found.growing, muted)
        self._count(new.files, new.size)
        for name, inner in sorted(found.subfolders.items()):
            # A folder that an event names may be another one under the same name.
            trusted = None if touched is None or name in touched.names.get(path, ()) else touched
            self._descend(path, name, S_IMODE(stamps[name][1]), inner, new, old.children.get(name, _NOTHING), trusted)
        self.visits[path] = visit
        return new

    def _admit(self, folder: bytes, given: Scope) -> None:
        """Raises `_LeftOut` for an ignored folder that is too large, generated, or a database server's."""
        held = self._entries.admit(folder, is_top=given.depth_ignored == 1)
        if held is None:
            raise _LeftOut(ignored_row("crowded", 0, os.lstat(folder).st_mtime_ns))
        if names.marks_generated(held) or names.marks_build(held):
            raise _LeftOut(ignored_row("generated"))
        if names.marks_server_data(held):
            raise _LeftOut(ignored_row("server-data"))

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
        except _LeftOut as left_out:
            parent.rows[name] = left_out.row
        except OSError as error:
            raise_if_ours(error)
            parent.rows[name] = ignored_row("unreadable") if scope.depth_ignored else _UNREADABLE
        else:
            child.mode = mode
            parent.children[name] = child
            parent.files += child.files
            parent.size += child.size
            parent.candidate_count += child.candidate_count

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
    """The stamp of each entry, and the names for which lstat fails."""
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


class _LeftOut(Exception):
    """Raised when a folder's entries show that it must be skipped. `row` stands for it in its parent."""

    def __init__(self, row: bytes) -> None:
        self.row = row
