"""Undoing one change to one path, while keeping what has happened to that path since."""

from dataclasses import replace

from ctxproxy.workspace.model import Change, Entry, is_dir
from ctxproxy.workspace.restoring.merge import NotMerged, Sides, merge
from ctxproxy.workspace.storage.store import FileStore


class FileUndo:
    def __init__(self, store: FileStore, sides: Sides) -> None:
        self._store, self._sides = store, sides
        self.merged: set[bytes] = set()
        self.marked: set[bytes] = set()
        """Merged with conflict markers."""

    def undo(self, run: Change, present: Entry | None, markers: bool) -> Entry | None:
        """What the path should hold. Raises `NotMerged` for a conflict."""
        before, after = run.before, run.after
        if present in (after, before) or (is_dir(present) and is_dir(after) and not is_dir(before)):
            return before
        if is_dir(before) and is_dir(present) and not is_dir(after):
            return present
        if present is None:
            if is_dir(before) and is_dir(after):
                return None
            raise NotMerged("deleted", "It would be changed, but has since been deleted here.")
        if before is None or after is None:
            if markers and all(side.kind == "file" for side in (before, after, present) if side):
                return self._merge(run, present, present.mode, markers)
            if after is None:
                raise NotMerged("created", "It would be added, but another has since been made here.")
            raise NotMerged("changed", "It would be deleted, but has since been changed here.")
        if not before.kind == after.kind == present.kind != "link":
            raise NotMerged("changed", "It has since been replaced here.")
        if len({before.mode, after.mode, present.mode}) == 3:
            raise NotMerged("mode", f"Both sides changed its mode. Here it is {present.mode:o}.")
        mode = before.mode if present.mode == after.mode else present.mode
        if len({before.digest, after.digest, present.digest}) < 3:
            content = before if present.digest == after.digest else present
            return replace(content, mode=mode)
        return self._merge(run, present, mode, markers)

    def _merge(self, run: Change, present: Entry, mode: int, markers: bool) -> Entry:
        """A side on which the file is absent counts as empty."""
        base, ours, theirs = (
            self._store.read(side.digest) if side else b"" for side in (run.after, present, run.before)
        )
        try:
            data = merge(base, ours, theirs, self._sides)
        except NotMerged as refusal:
            if not markers or refusal.marked is None:
                raise
            data = refusal.marked
            self.marked.add(run.path)
        self.merged.add(run.path)
        return Entry("file", mode, self._store.put(data), len(data))
