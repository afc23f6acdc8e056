"""Classifier one folder's entries into those that are skipped, unchanged, to be read, and to be entered."""

import os
from stat import S_ISDIR, S_ISLNK, S_ISREG

from ctxproxy.workspace import names, sqlite_files
from ctxproxy.workspace.disk import Stamp, raise_if_ours
from ctxproxy.workspace.model import SCRATCH_PREFIX, Limits, join, split
from ctxproxy.workspace.snapshots import budget
from ctxproxy.workspace.snapshots.ignore import Ignores, Scope, Verdict
from ctxproxy.workspace.snapshots.listing import Candidate, Visit
from ctxproxy.workspace.storage import manifest
from ctxproxy.workspace.storage.manifest import ignored_row, skipped_row

_WRITTEN_ONCE = (b"description", b"00changelog.i", b"format", b"README")
_EXCLUDED = ignored_row("excluded")
_GENERATED = ignored_row("generated")


class Classifier:
    def __init__(
        self, visit: Visit, folder: bytes, stamps: dict[bytes, Stamp], scope: Scope, ignores: Ignores, limits: Limits
    ) -> None:
        self._visit, self._old, self._new = visit, visit.old, visit.listing
        self._folder = folder
        self._stamps = stamps
        self._scope = scope
        self._ignores = ignores
        self._limits = limits
        self._ignored: set[bytes] = set()
        self.subfolders: dict[bytes, Scope] = {}
        self.growing: list[bytes] = []
        self.saw_hard_link = False

    def run(self) -> None:
        old, new = self._old, self._new
        families = self._visit.families = sqlite_files.families_in(self._stamps)
        new.excepted.update(name for family in families.values() for name in family)
        new.appends = {name: run for name, run in old.appends.items() if name in self._stamps}
        same_rules = old.scope_key == self._scope.key
        rest = self._stamps if old.stamps or families else self._take_ordinary_files()
        for name, stamp in rest.items():
            if same_rules and old.stamps.get(name) == stamp and name not in old.excepted and name not in new.excepted:
                new.rows[name], new.stamps[name] = old.rows[name], stamp
                new.files += 1
                new.size += stamp[0]
            elif same_rules and self._scope.depth_ignored and not families and self._is_same_candidate(name, stamp):
                self._add_candidate(old.candidates[name])
            elif not name.startswith(SCRATCH_PREFIX) and (name != b".git" or self._visit.path):
                self._judge(name, stamp)
        for family in families.values():
            if spare := [name for name in family if name in self._ignored]:
                self._ignored.difference_update(spare)
                self._consider_ignored(spare)
        for name in self._ignored:
            self._consider_ignored([name])

    def _take_ordinary_files(self) -> dict[bytes, Stamp]:
        """Does at once what `_judge` would do for most files of a new folder. Returns the entries that are left."""
        stamps, limit = self._stamps, self._limits.max_file_bytes
        ordinary = [
            name
            for name, (size, mode, _, links, _, _) in stamps.items()
            if S_ISREG(mode) and size <= limit and links == 1
            if not name.endswith(names.STORE_ENDINGS) and not name.startswith(SCRATCH_PREFIX)
        ]
        unread = self._visit.unread
        unread.update(self._ignores.unruled(self._scope, self._folder, ordinary))
        self._new.files += len(unread)
        self._new.size += sum([stamps[name][0] for name in unread])
        return {name: stamp for name, stamp in stamps.items() if name not in unread}

    def _is_same_candidate(self, name: bytes, stamp: Stamp) -> bool:
        candidate = self._old.candidates.get(name)
        return candidate is not None and candidate.files == ((name, stamp[0], stamp[2]),) and S_ISREG(stamp[1])

    def _judge(self, name: bytes, stamp: Stamp) -> None:
        new, (size, mode, mtime_ns, _, _, _) = self._new, stamp
        if names.is_store(self._folder, name):
            new.rows[name] = skipped_row("repository", 0, _creation_time(self._folder + b"/" + name))
            return
        verdict, included = self._verdict(name, S_ISDIR(mode))
        if verdict is Verdict.EXCLUDED:
            new.rows[name] = _EXCLUDED
        elif S_ISDIR(mode):
            self._subfolder(name, verdict, included)
        elif not (S_ISREG(mode) or S_ISLNK(mode)):
            new.rows[name] = ignored_row("special") if verdict is Verdict.IGNORED else skipped_row("special")
        elif verdict is Verdict.IGNORED and not included:
            self._ignored.add(name)
        elif size > self._limits.max_file_bytes:
            new.rows[name] = skipped_row("too-large", size, mtime_ns)
        else:
            new.files += 1
            new.size += size
            if verdict is not Verdict.CAPTURED:
                new.excepted.add(name)
            self._capture(name, ignored=verdict is Verdict.IGNORED)

    def _verdict(self, name: bytes, is_dir: bool) -> tuple[Verdict, bool]:
        own = self._ignores.judge(self._scope, self._folder + b"/" + name, name, is_dir)
        if self._visit.families and own[0] is not Verdict.EXCLUDED:
            # A sidecar holds the data of its database, though a rule such as `*.db` does not match it.
            main = sqlite_files.main_of(name)
            if name in self._visit.families.get(main, ())[1:]:
                shared = self._verdict(main, False)
                return shared if shared[0] in (Verdict.EXCLUDED, Verdict.IGNORED) else own
        return own

    def _subfolder(self, name: bytes, verdict: Verdict, included: bool) -> None:
        generated = verdict is not Verdict.CAPTURED and (names.is_generated(name, True) or self._is_generated_folder())
        inner = self._scope.under(verdict, included, generated)
        if verdict is not Verdict.IGNORED or self._ignores.is_wanted(inner, join(self._visit.path, name)):
            self.subfolders[name] = inner
        elif generated:
            self._new.rows[name] = _GENERATED
        elif not self._limits.ignored_file_bytes:
            self._new.rows[name] = ignored_row("over-budget")
        else:
            self.subfolders[name] = inner

    def _is_generated_folder(self) -> bool:
        """True also for `dist` under the rule `dist/*`, which ignores its files but not the folder itself."""
        name = split(self._visit.path)[1]
        return self._scope.generated or names.is_generated(name, True) or names.marks_generated(self._stamps)

    def _consider_ignored(self, family: list[bytes]) -> None:
        """Makes an ignored file or database a candidate for capture. `budget` chooses among them later."""
        old, new, main = self._old, self._new, family[0]
        files = tuple((name, self._stamps[name][0], self._stamps[name][2]) for name in family)
        path, mtime_ns = join(self._visit.path, main), files[0][2]
        candidate = old.candidates.get(main)
        if candidate is None or candidate.files != files or old.scope_key != new.scope_key:
            rank = 1 if len(family) > 1 else budget.rank_of(path, main, bool(self._scope.depth_ignored))
            if names.is_generated(main, False) or (rank > 1 and self._is_generated_folder()):
                new.rows |= dict.fromkeys(family, _GENERATED)
                return
            limit = self._limits.ignored_file_bytes
            too_large = any(each > limit for _, each, _ in files)
            if rank > 1 and budget.is_recent(mtime_ns) and self._is_growing_by_size(path, main, too_large):
                new.rows[main] = budget.GROWING
                self.growing.append(path)
                return
            if too_large or not limit:
                detail = "too-large" if limit else "over-budget"
                new.rows |= {name: ignored_row(detail, size, mtime_ns) for name, size, mtime_ns in files}
                return
            candidate = Candidate(rank, sum(size for _, size, _ in files), files)
        self._add_candidate(candidate)

    def _is_growing_by_size(self, path: bytes, name: bytes, too_large: bool) -> bool:
        """For a file that is not captured. `capture` checks a captured one by its content."""
        row, (size, _, mtime_ns, _, _, _) = self._old.rows.get(name), self._stamps[name]
        if row == budget.GROWING or (too_large and names.is_log(path)):
            return True
        before = manifest.entry_of(row) if row else None
        if before is None or not before.mtime_ns or size <= before.size:
            return False
        return budget.is_growing(path, size, budget.count_append(self._new, name, mtime_ns))

    def _add_candidate(self, candidate: Candidate) -> None:
        old, new, main = self._old, self._new, candidate.files[0][0]
        new.candidates[main] = candidate
        new.candidate_count += 1
        if manifest.content_of(old.rows.get(main, b"")):
            new.taken.add(main)
            for name, _, _ in candidate.files:
                new.excepted.add(name)
                self._capture(name, ignored=True)
        else:
            new.rows |= candidate.over_budget_rows()

    def _capture(self, name: bytes, ignored: bool) -> None:
        stamp = self._stamps[name]
        if ignored:
            self._visit.ignored.add(name)
        if self._old.stamps.get(name) == stamp:
            self._new.rows[name] = manifest.flagged(self._old.rows[name], ignored)
            self._new.stamps[name] = stamp
        else:
            self._visit.unread.add(name)
            self.saw_hard_link |= stamp[3] > 1


def _creation_time(store: bytes) -> int:
    """Tells one repository from another in its place: each has a file that is written once, when it is made."""
    try:
        with os.scandir(store) as entries:
            return min((entry.stat().st_mtime_ns for entry in entries if entry.name in _WRITTEN_ONCE), default=0)
    except OSError as error:
        raise_if_ours(error)
        return 0
