"""Finds files that look new, but are uncaptured files that were moved. Deleting one would delete its only copy."""

import os
import re
from collections.abc import Mapping, Sequence
from stat import S_ISDIR

from ctxproxy.workspace.confined import Confined
from ctxproxy.workspace.model import Change, has_content, is_skipped, parents, split

# A move changes a file's ctime and keeps its mtime. Tools that write and then rename leave less between the two.
_MOVED_NS = 1_000_000_000
_BACKUP_ENDING = re.compile(rb"([._-](bak|backup|old|orig|saved?|tmp|tar|tgz|gz|xz|zst|zip|[0-9]+)|~)+$")
_UNRECORDED = ("", "excluded", "server-data", "over-budget", "growing")


class Uncaptured:
    """What was skipped before some changes, and where it may have gone."""

    def __init__(self, root: bytes, changes: Sequence[Change]) -> None:
        self._disk = Confined(root)
        first = {change.path: change.before for change in reversed(changes)}
        self._skipped = skipped = {path: entry for path, entry in first.items() if is_skipped(entry)}
        deleted = {change.path for change in changes if change.after is None}
        self.gone = deleted & skipped.keys()
        self._created = {change.path for change in changes if change.before is None}
        self._recorded = {change.before.digest for change in changes if has_content(change.before)}
        self._by_time: dict[int, list[bytes]] = {}
        for path, entry in skipped.items():
            if entry.mtime_ns and entry.reason != "repository" and not self.fits(path, path):
                self._by_time.setdefault(entry.mtime_ns, []).append(path)
        # A build folder that is merely deleted must not protect a new source folder of the same name.
        self._by_name = {
            split(path)[1]: path
            for path in self.gone
            if skipped[path].detail != "generated" or split(path)[0] in deleted
        }
        self._unrecorded = sorted(
            path
            for path in self.gone
            if skipped[path].reason == "ignored" and skipped[path].detail in _UNRECORDED and not skipped[path].mtime_ns
        )

    def mark_moved_back(self, path: bytes) -> None:
        """The plan moves this path back, so no other file needs protecting as its only copy."""
        if path in (timed := self._by_time.get(self._skipped[path].mtime_ns, [])):
            timed.remove(path)
        self._by_name = {name: each for name, each in self._by_name.items() if each != path}
        self._unrecorded = [each for each in self._unrecorded if each != path]

    def at_risk(self, edit: Change, stranded: Mapping[str, bytes]) -> tuple[bytes, bytes] | None:
        """If the edit may destroy an only copy: the file or folder that was moved, and where it may be from.

        `stranded` gives, by digest, the paths whose earlier content is not being put back.
        """
        if not has_content(edit.before) or not (self._skipped or stranded):
            return None
        deletes = edit.after is None
        if deletes and edit.before.size and edit.before.digest in stranded:
            return edit.path, stranded[edit.before.digest]
        places = [edit.path, *(folder for folder in parents(edit.path) if folder in self._created)]
        for place in places:
            if source := self.same_as(place) or (deletes and self._named_like(place)):
                return place, source
        if deletes and self._unrecorded and edit.before.digest not in self._recorded:
            statuses = filter(None, map(self._disk.status, places))
            if any(status.st_ctime_ns - status.st_mtime_ns > _MOVED_NS for status in statuses):
                return edit.path, self._unrecorded[0]
        return None

    def same_as(self, place: bytes) -> bytes | None:
        """The skipped path that had the very size and time of this one."""
        status = self._disk.status(place) if self._by_time else None
        sources = (
            [each for each in self._by_time.get(status.st_mtime_ns, ()) if self.fits(each, place)] if status else []
        )
        # Files that were unpacked together have the same time.
        return min(sources, key=lambda each: split(each)[1] != split(place)[1], default=None)

    def _named_like(self, place: bytes) -> bytes | None:
        name = split(place)[1]
        return self._by_name.get(name) or self._by_name.get(_BACKUP_ENDING.sub(b"", name))

    def fits(self, source: bytes, place: bytes) -> bool:
        entry, status = self._skipped[source], self._disk.status(place)
        return status is not None and (status.st_mtime_ns, _size(status)) == (entry.mtime_ns, entry.size)


def _size(status: os.stat_result) -> int:
    return 0 if S_ISDIR(status.st_mode) else status.st_size
