"""Which folders a fork has its own copy of, and the rewriting of paths that name them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ctxproxy.workspace import Change, Entry, FileStore

# Not the end of a longer path, though it may follow `file://` or a compiler's `-I`.
_STARTS = rb"(?:(?<![\w.~})*/\x80-\xff-])|(?<=//)|(?<=\s-[A-Za-z]))"
_ENDS = rb"(?![\w@+~\x80-\xff-]|\.\w)"


class PathMap:
    def __init__(self, places: Mapping[str, str]) -> None:
        # Longest first, since one folder may lie inside another.
        self.places = dict(sorted(places.items(), key=lambda place: -len(place[0])))
        self._encoded = {os.fsencode(old): os.fsencode(new) for old, new in self.places.items()}

    def backwards(self) -> "PathMap":
        return PathMap({new: old for old, new in self.places.items()})

    def path(self, path: str) -> str:
        for old, new in self.places.items():
            if is_inside(path, old):
                return new + path[len(old) :]
        return path

    def text(self, data: bytes) -> bytes:
        """Binary data stays as it is: a path of another length would break it."""
        if not any(old in data for old in self._encoded) or b"\0" in data:
            return data
        return self._pattern.sub(lambda found: self._encoded[found[0]], data)

    def changes(self, store: FileStore, changes: Sequence[Change]) -> list[Change]:
        """The same changes, with the paths in both sides' content rewritten."""
        moved = (Change(each.path, self._entry(store, each.before), self._entry(store, each.after)) for each in changes)
        return [change for change in moved if change.before != change.after]

    def _entry(self, store: FileStore, entry: Entry | None) -> Entry | None:
        if entry is None or entry.kind not in ("file", "link") or not self.places:
            return entry
        data = store.read(entry.digest)
        moved = self.text(data)
        return entry if moved == data else replace(entry, digest=store.put(moved), size=len(moved))

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(_STARTS + b"(?:" + b"|".join(map(re.escape, self._encoded)) + b")" + _ENDS)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")
