"""What a restore would do to the disk. Planning writes nothing in the workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxproxy.workspace import objects
from ctxproxy.workspace.folder import Folder
from ctxproxy.workspace.merge import NotMerged, Sides, merge
from ctxproxy.workspace.model import Change, Entry, display, has_content, is_dir, is_skipped, is_within, parents, split
from ctxproxy.workspace.store import FileStore

_NEW_FOLDER = Entry("dir", 0o755)


@dataclass(frozen=True)
class Conflict:
    """`reason` is same-lines, binary, no-git, mode, deleted, created, changed, not-a-folder or not-empty."""

    path: bytes
    reason: str
    detail: str


@dataclass(frozen=True)
class Left:
    """`reason` is why the path was skipped, or in-the-way for a folder that holds something skipped."""

    path: bytes
    reason: str


@dataclass(frozen=True)
class Choices:
    """What the person asked of a restore. Each path is a file or a folder."""

    only: Sequence[bytes] = ()
    keep: Sequence[bytes] = ()
    markers: bool = False
    """Text in conflict gets conflict markers. Any other conflict stays in the plan, whose edits leave that path."""
    sides: Sides = field(default_factory=Sides)

    def covers(self, path: bytes) -> bool:
        return (not self.only or is_within(path, self.only)) and not is_within(path, self.keep)


@dataclass
class RestorePlan:
    edits: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    merged: list[bytes] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    marked: list[bytes] = field(default_factory=list)
    """Merged with conflict markers."""


_NO_CHOICES = Choices()


def plan_exact(folder: Folder, now: str, target: str, choices: Choices = _NO_CHOICES) -> RestorePlan:
    return plan_take_back(folder, now, folder.store.diff(target, now), choices)


def plan_take_back(folder: Folder, now: str, changes: Sequence[Change], choices: Choices = _NO_CHOICES) -> RestorePlan:
    """Undoes `changes`, given oldest first, and keeps whatever else has happened."""
    planner = _Planner(folder.store, now, choices)
    for path, runs in sorted(_runs(changes).items()):
        if choices.covers(path):
            planner.take_back(path, runs)
    planner.keep_occupied_folders()
    planner.provide_parents({change.path: change.before for change in reversed(changes) if is_dir(change.before)})
    return planner.finish()


def _runs(changes: Sequence[Change]) -> dict[bytes, list[Change]]:
    """Per path, the changes joined wherever nobody else came between them."""
    runs: dict[bytes, list[Change]] = {}
    for change in changes:
        earlier = runs.setdefault(change.path, [])
        if earlier and earlier[-1].after == change.before:
            change = Change(change.path, earlier.pop().before, change.after)
        if change.before != change.after:
            earlier.append(change)
    return {path: found for path, found in runs.items() if found}


class _Planner:
    def __init__(self, store: FileStore, now: str, choices: Choices) -> None:
        self._store = store
        self._now = now
        self._choices = choices
        self._marked: set[bytes] = set()
        self._wanted: dict[bytes, Entry | None] = {}
        self._merged: set[bytes] = set()
        self._conflicts: dict[bytes, Conflict] = {}
        self._left: dict[bytes, str] = {}

    def take_back(self, path: bytes, runs: list[Change]) -> None:
        present = wanted = self._store.entry(self._now, path)
        for entry in (present, *(side for run in runs for side in (run.before, run.after))):
            if is_skipped(entry):
                # Something that came and went again needs no mention.
                if present is not None or runs[0].before is not None:
                    self._left[path] = entry.reason
                return
        try:
            for run in reversed(runs):
                wanted = self._undo(run, wanted)
        except NotMerged as refusal:
            if present != runs[0].before:
                self._conflicts[path] = Conflict(path, refusal.reason, refusal.detail)
            return
        if wanted != present and not (path in self._marked and present == runs[0].before):
            self._wanted[path] = wanted

    def keep_occupied_folders(self) -> None:
        """A folder can go only if all that it holds goes."""
        receiving = {above for path, entry in self._wanted.items() if entry for above in parents(path)}
        for path in sorted(self._wanted, reverse=True):
            if is_dir(self._wanted[path]) or not is_dir(self._store.entry(self._now, path)):
                continue
            staying = {
                child: entry
                for child, entry in self._store.children(self._now, path).items()
                if self._wanted.get(child, entry) is not None
            }
            if not staying and path not in receiving:
                continue
            replacement = self._wanted.pop(path)
            skipped = {child: entry.reason for child, entry in staying.items() if is_skipped(entry)}
            if staying and all(child in skipped or child in self._left for child in staying):
                self._left |= {**skipped, path: "in-the-way"}
            elif replacement is not None:
                detail = "This was a file, and is now a folder that holds someone else's files."
                self._conflicts[path] = Conflict(path, "not-empty", detail)

    def provide_parents(self, earlier: dict[bytes, Entry | None]) -> None:
        for path in sorted(path for path, entry in self._wanted.items() if entry):
            above = {folder: self._final(folder) for folder in parents(path)}
            if blocker := next((folder for folder, entry in above.items() if entry and not is_dir(entry)), None):
                del self._wanted[path]
                detail = f"{display(blocker)} is no longer a folder."
                self._conflicts[path] = Conflict(path, "not-a-folder", detail)
            else:
                self._wanted |= {folder: earlier.get(folder, _NEW_FOLDER) for folder in above if not above[folder]}

    def finish(self) -> RestorePlan:
        edits = [Change(path, self._store.entry(self._now, path), self._wanted[path]) for path in sorted(self._wanted)]
        for edit in edits:
            if has_content(edit.after) and not objects.exists(self._store.db, "blobs", edit.after.digest):
                raise objects.missing(edit.after.digest, f"for {display(edit.path)} is no longer stored")
        # A skipped folder speaks for all that lies below it.
        left = [Left(path, why) for path, why in sorted(self._left.items()) if not self._told_by_parent(path)]
        conflicts = [conflict for _, conflict in sorted(self._conflicts.items())]
        merged, marked = (sorted(paths & self._wanted.keys()) for paths in (self._merged, self._marked))
        return RestorePlan(edits, conflicts, merged, left, marked)

    def _told_by_parent(self, path: bytes) -> bool:
        return self._left.get(split(path)[0], "in-the-way") != "in-the-way"

    def _final(self, path: bytes) -> Entry | None:
        return self._wanted[path] if path in self._wanted else self._store.entry(self._now, path)

    def _undo(self, run: Change, present: Entry | None) -> Entry | None:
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
            if self._choices.markers and all(side.kind == "file" for side in (before, after, present) if side):
                return self._merge(run, present, present.mode)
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
            return Entry(content.kind, mode, content.digest, content.size)
        return self._merge(run, present, mode)

    def _merge(self, run: Change, present: Entry, mode: int) -> Entry:
        """A side on which the file is absent counts as empty."""
        base, ours, theirs = (
            self._store.read(side.digest) if side else b"" for side in (run.after, present, run.before)
        )
        try:
            data = merge(base, ours, theirs, self._choices.sides)
        except NotMerged as refusal:
            if not self._choices.markers or refusal.marked is None:
                raise
            data = refusal.marked
            self._marked.add(run.path)
        self._merged.add(run.path)
        return Entry("file", mode, self._store.put(data), len(data))
