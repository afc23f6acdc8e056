"""What a restore would do to the disk. Planning writes nothing in the workspace."""

from collections.abc import Sequence
from dataclasses import replace

from ctxproxy.workspace import names, sqlite_files
from ctxproxy.workspace.confined import Confined
from ctxproxy.workspace.lines import is_binary
from ctxproxy.workspace.model import (
    Change,
    Entry,
    display,
    has_content,
    is_dir,
    is_ignored,
    is_skipped,
    is_within,
    parents,
)
from ctxproxy.workspace.restoring.file_undo import FileUndo
from ctxproxy.workspace.restoring.merge import NotMerged
from ctxproxy.workspace.restoring.moves import found_moves
from ctxproxy.workspace.restoring.only_copies import Uncaptured
from ctxproxy.workspace.restoring.open_files import in_use, is_open_database
from ctxproxy.workspace.restoring.plan_model import Choices, Conflict, Left, RestorePlan
from ctxproxy.workspace.snapshots.folder import Folder
from ctxproxy.workspace.storage import objects

_NEW_FOLDER = Entry("dir", 0o755)
# Ignored paths that come and go with every build, or that the person told us to leave alone.
_ROUTINE = ("", "generated", "excluded", "special", "worktree")


_NO_CHOICES = Choices()


def plan_exact(folder: Folder, now: str, target: str, choices: Choices = _NO_CHOICES) -> RestorePlan:
    return plan_take_back(folder, now, folder.store.diff(target, now), choices)


def plan_take_back(folder: Folder, now: str, changes: Sequence[Change], choices: Choices = _NO_CHOICES) -> RestorePlan:
    """Undoes `changes`, given oldest first, and keeps whatever else has happened."""
    planner = _Planner(folder, now, changes, choices)
    for path, runs in sorted(_runs(changes).items()):
        if planner.is_chosen(path):
            planner.take_back(path, runs)
    planner.move_back(changes)
    planner.keep_files_in_use()
    planner.keep_databases_sound()
    planner.keep_only_copies()
    planner.keep_occupied_folders()
    planner.create_parents({change.path: change.before for change in reversed(changes) if is_dir(change.before)})
    return planner.finish()


def _runs(changes: Sequence[Change]) -> dict[bytes, list[Change]]:
    """The changes of each path. Consecutive ones are joined, unless someone else changed the file in between."""
    runs: dict[bytes, list[Change]] = {}
    for change in changes:
        earlier = runs.setdefault(change.path, [])
        # Anyone may have written to a path while nothing was recorded of it.
        unseen = is_skipped(change.before) and not change.before.mtime_ns and change.after is not None
        if earlier and earlier[-1].after == change.before and not unseen:
            change = Change(change.path, earlier.pop().before, change.after)
        if change.before != change.after:
            earlier.append(change)
    return {path: found for path, found in runs.items() if found}


def _is_another_repository(old: Entry | None, new: Entry | None) -> bool:
    return bool(old and new and old.reason == "repository" and old.mtime_ns and old.mtime_ns != new.mtime_ns)


class _Planner:
    def __init__(self, folder: Folder, now: str, changes: Sequence[Change], choices: Choices) -> None:
        self._store = folder.store
        self._root = bytes(folder.root)
        self._disk = Confined(self._root)
        self._now = now
        self._uncaptured = Uncaptured(self._root, changes)
        self._first = {change.path: change.before for change in reversed(changes)}
        self._gone = set(self._uncaptured.gone)
        self._seals = {(change.path, change.before.seal) for change in changes if has_content(change.before)}
        self._sources: dict[bytes, bytes] = {}
        self._moves: list[Change] = []
        self._choices = choices
        self._files = FileUndo(self._store, choices.sides)
        self._wanted: dict[bytes, Entry | None] = {}
        self._conflicts: dict[bytes, Conflict] = {}
        self._left: dict[bytes, str] = {}

    def is_chosen(self, path: bytes) -> bool:
        """Sidecar files go with their database."""
        return self._choices.covers(self._family(path)[0] if path.endswith(sqlite_files.SIDECARS) else path)

    def take_back(self, path: bytes, runs: list[Change]) -> None:
        present = wanted = self._present(path)
        if store := names.store_of(path):
            self._left[store] = "repository"
            replaced = _is_another_repository(runs[0].before, present)
            if store == path and runs[0].before is not None and (present is None or replaced):
                self._gone.add(store)
            return
        sides = [present, *(side for run in runs for side in (run.before, run.after))]
        if skipped := next(filter(is_skipped, sides), None):
            # Something that came and went again needs no mention.
            if present is not None or runs[0].before is not None:
                self._left[path] = self._why_skipped(path, skipped, runs[0].before)
            return
        ignored = is_ignored(*sides)
        try:
            for run in reversed(runs):
                wanted = self._files.undo(run, wanted, markers=self._choices.markers and not ignored)
        except NotMerged as refusal:
            if present != runs[0].before:
                self._refuse(Conflict(path, refusal.reason, refusal.detail), ignored)
            return
        if wanted != present and not (path in self._files.marked and present == runs[0].before):
            self._wanted[path] = replace(wanted, ignored=True) if wanted and ignored else wanted

    def move_back(self, changes: Sequence[Change]) -> None:
        moved: set[bytes] = set()
        for path, source in found_moves(changes, self._uncaptured):
            entry = self._first[path]
            if not is_skipped(entry) or self._family(path)[0] != path or not self._can_move(source, path, moved):
                continue
            for each in self._family(source):
                self._moves.append(Change(path + each[len(source) :], None, entry, each))
            moved.update((*self._family(source), *self._family(path)))
            self._uncaptured.mark_moved_back(path)
        for planned in (self._wanted, self._conflicts, self._left):
            for path in [path for path in planned if not moved.isdisjoint((path, *parents(path)))]:
                del planned[path]
        self._gone = {path for path in self._gone if moved.isdisjoint((path, *parents(path)))}
        for move in self._moves:
            entry = self._first.get(move.path)
            known = is_skipped(entry) and entry.mtime_ns and entry.reason != "repository"
            if entry and known and not self._uncaptured.fits(move.path, move.source):
                self._left[move.path] = entry.detail or entry.reason

    def _can_move(self, source: bytes, path: bytes, moved: set[bytes]) -> bool:
        found, top, present = self._disk.status(source), self._disk.status(b"."), self._present(source)
        return (
            found is not None
            and top is not None
            and found.st_dev == top.st_dev
            and present is not None
            and not _is_another_repository(self._first[path], present)
            # git records where a worktree is.
            and "worktree" not in (present.reason, present.detail)
            and self._family(source)[0] == source
            and all(self.is_chosen(each) and moved.isdisjoint((each, *parents(each))) for each in (source, path))
            and not any(is_within(each, [source]) for each in (path, *moved, *self._choices.keep))
            and all(is_dir(self._final(folder)) for folder in parents(path))
            and not any(map(self._final, sqlite_files.family_of(path)))
            and not is_open_database(self._root, source)
        )

    def keep_files_in_use(self) -> None:
        for path in in_use(self._root, self._edits()):
            self._leave(path, "in-use")

    def keep_databases_sound(self) -> None:
        """The files of a database go back together, to what they held at one instant, or not at all."""
        for path in list(self._wanted):
            family = self._family(path)
            if path not in self._wanted or len(family) == 1:
                continue
            final = {each: self._final(each) for each in family}
            stays_as_it_is = [each for each, entry in final.items() if entry and each not in self._wanted]
            if final[family[0]] is None:
                fits = not any(final.values())
            elif seal := sqlite_files.seal_of(final):
                # Snapshots of an earlier release have no seals.
                unsealed = not stays_as_it_is and not any(entry and entry.seal for entry in final.values())
                fits = unsealed or any((each, seal) in self._seals for each in family)
            else:
                # The main file alone is whole unless it had sidecars then, which these changes do not tell of.
                fits = not any(entry and entry.seal and each in self._wanted for each, entry in final.items())
                fits = fits or any(each in self._first for each in family[1:] if not each.endswith(b"-shm"))
            stays = any(each in self._left or each in self._conflicts for each in family)
            if stays or not fits or any(map(is_skipped, final.values())):
                self._leave(path, "database")

    def keep_only_copies(self) -> None:
        earlier = {path: self._first.get(path) for path in self._left}
        stranded = {entry.digest: path for path, entry in earlier.items() if has_content(entry)}
        for edit in self._edits():
            if edit.path in self._wanted and (moved := self._uncaptured.at_risk(edit, stranded)):
                self._leave(edit.path, "only-copy")
                self._left[moved[0]], self._sources[moved[0]] = "only-copy", moved[1]
        # A folder that stays keeps all that is below it, empty folders too.
        for path in list(self._wanted):
            if not self._sources.keys().isdisjoint((path, *parents(path))):
                del self._wanted[path]

    def keep_occupied_folders(self) -> None:
        """A folder can go only if all that it holds goes."""
        arriving = [*(path for path, entry in self._wanted.items() if entry), *(move.path for move in self._moves)]
        receiving = {above for path in arriving for above in parents(path)}
        leaving = {move.source for move in self._moves}
        for path in sorted(self._wanted, reverse=True):
            if is_dir(self._wanted[path]) or not is_dir(self._store.entry(self._now, path)):
                continue
            staying = {
                child: entry
                for child, entry in self._store.children(self._now, path).items()
                if self._wanted.get(child, entry) is not None and child not in leaving
            }
            if not staying and path not in receiving:
                continue
            replacement = self._wanted.pop(path)
            skipped = {
                child: entry.reason or "ignored" for child, entry in staying.items() if entry.reason or entry.ignored
            }
            if staying and all(child in skipped or child in self._left for child in staying):
                self._left = {**skipped, **self._left, path: "in-the-way"}
            elif replacement is not None:
                detail = "This was a file, and is now a folder that holds someone else's files."
                self._refuse(Conflict(path, "not-empty", detail), is_ignored(replacement, self._present(path)))

    def create_parents(self, earlier: dict[bytes, Entry | None]) -> None:
        for path in sorted(path for path, entry in self._wanted.items() if entry):
            above = {folder: self._final(folder) for folder in parents(path)}
            if blocker := next((folder for folder, entry in above.items() if entry and not is_dir(entry)), None):
                ignored = is_ignored(self._wanted.pop(path), above[blocker])
                self._refuse(Conflict(path, "not-a-folder", f"{display(blocker)} is no longer a folder."), ignored)
            else:
                self._wanted |= {folder: earlier.get(folder, _NEW_FOLDER) for folder in above if not above[folder]}

    def finish(self) -> RestorePlan:
        edits = self._edits()
        for edit in edits:
            if has_content(edit.after) and not objects.exists(self._store.db, "blobs", edit.after.digest):
                raise objects.missing(edit.after.digest, f"for {display(edit.path)} is no longer stored")
        for path in filter(self.is_chosen, self._gone - self._left.keys()):
            # It was deleted, and another was made in its place.
            if is_skipped(before := self._first[path]):
                self._left[path] = self._why_skipped(path, before, before)
        left = [
            Left(path, why, path in self._gone, self._sources.get(path, b""))
            for path, why in sorted(self._left.items())
            if not self._is_covered_by_parent(path)
        ]
        conflicts = [conflict for _, conflict in sorted(self._conflicts.items())]
        merged, marked = (sorted(paths & self._wanted.keys()) for paths in (self._files.merged, self._files.marked))
        replaced = [edit.path for edit in edits if has_content(edit.before) and has_content(edit.after)]
        unlinked = [path for path in replaced if (status := self._disk.status(path)) and status.st_nlink > 1]
        return RestorePlan(edits + self._moves, conflicts, merged, left, marked, unlinked)

    def _is_covered_by_parent(self, path: bytes) -> bool:
        """The plan names a skipped folder and not each path in it, unless only that path was lost."""
        above = [folder for folder in parents(path) if self._left.get(folder, "in-the-way") != "in-the-way"]
        if path in self._gone:
            return not self._gone.isdisjoint(above)
        return any(self._left[folder] != "ignored" or self._left[path] == "ignored" for folder in above)

    def _why_skipped(self, path: bytes, skipped: Entry, before: Entry | None) -> str:
        if skipped.reason != "ignored":
            return skipped.detail or skipped.reason
        if is_skipped(before) and path not in self._gone:
            # Only its reason for being skipped may have changed, unless its recorded mtime shows a write.
            status = self._disk.status(path)
            if not before.mtime_ns or (status and status.st_mtime_ns == before.mtime_ns):
                return "ignored"
        return "ignored" if skipped.detail in _ROUTINE else skipped.detail

    def _refuse(self, conflict: Conflict, ignored: bool) -> None:
        """An ignored file never blocks a restore, and its content is never shown."""
        if ignored:
            self._left[conflict.path] = "changed-since"
        else:
            self._conflicts[conflict.path] = conflict

    def _leave(self, path: bytes, reason: str) -> None:
        family = self._family(path)
        for each in family:
            self._wanted.pop(each, None)
        if family[0] not in self._conflicts and self._left.get(family[0], "ignored") == "ignored":
            self._left[family[0]] = reason

    def _family(self, path: bytes) -> list[bytes]:
        """The files that this database has or had, main file first. For any other file, just itself."""
        sides = {each: (self._present(each), self._first.get(each)) for each in sqlite_files.family_of(path)}
        known = {each: entry for each, pair in sides.items() for entry in pair if entry and entry.kind != "dir"}
        main = known.get(sqlite_files.main_of(path))
        if len(known) < 2 or main is None or path not in known:
            return [path]
        is_text = has_content(main) and main.size and not is_binary(self._store.read(main.digest))
        return [path] if is_text else list(known)

    def _edits(self) -> list[Change]:
        return [Change(path, self._present(path), self._wanted[path]) for path in sorted(self._wanted)]

    def _present(self, path: bytes) -> Entry | None:
        return self._store.entry(self._now, path)

    def _final(self, path: bytes) -> Entry | None:
        return self._wanted[path] if path in self._wanted else self._store.entry(self._now, path)
