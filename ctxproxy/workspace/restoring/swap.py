"""Applying edits to the disk so that they can be taken back from any point.

New content is staged before anything else changes, and old files are renamed aside, not deleted. Taking back is
then renames alone: it needs no free space and no store, and it can itself be killed and run again.
"""

import errno
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from stat import S_IMODE, S_IRWXU, S_ISDIR

from ctxproxy.workspace.confined import ABSENT, Confined, unless
from ctxproxy.workspace.model import (
    SCRATCH_PREFIX,
    Change,
    Entry,
    FolderChanged,
    display,
    has_content,
    is_dir,
    join,
    parents,
    split,
)

_EMPTY_FILE = Entry("file", 0o600)


@dataclass(frozen=True)
class _Step:
    path: bytes
    before: Entry | None
    after: Entry | None
    staged: bytes
    """The new content, until it is renamed into place."""
    aside: bytes
    """The old file, until the restore is final."""
    claim: bytes
    """An empty file, made where there is no old file to set aside. It or `aside` proves that the step has begun."""
    source: bytes
    """Where something uncaptured is moved from. It passes through `aside`, and is never deleted."""


class Swap:
    def __init__(self, root: bytes, token: str, edits: Sequence[Change]) -> None:
        self._disk = Confined(root)
        edited = {edit.path for edit in edits}
        # Top down. Scratch files sit in the nearest folder that no edit touches, so on the same file system.
        self._steps = []
        for number, edit in enumerate(sorted(edits, key=lambda edit: edit.path)):
            stable = next((folder for folder in parents(edit.path) if folder not in edited), b"")
            scratch = join(stable, b"%b%b-%d" % (SCRATCH_PREFIX, token.encode(), number))
            staged, aside, claim = (scratch + ending for ending in (b".new", b".old", b".none"))
            self._steps.append(_Step(edit.path, edit.before, edit.after, staged, aside, claim, edit.source))
        spellings = Counter(map(_folded, edited))
        self._case_twins = {path for path in edited if spellings[_folded(path)] > 1}
        # The path being worked on, for an error to name.
        self.at = b""

    def look(self, path: bytes, expected: Entry | None) -> tuple[bool, bytes]:
        """Whether the path holds what is expected, judged by content, and that content."""
        self.at = path
        found, data = self._disk.read(path, expected.size if expected else 0)
        if found and not all(map(self._disk.has_exact_name, self._case_twins.intersection((path, *parents(path))))):
            found = None
        return found == expected, data

    def apply(self, read: Callable[[str], bytes]) -> None:
        disk = self._disk
        for step in self._each():
            if has_content(step.after):
                disk.create(
                    step.staged, step.after, read(step.after.digest), owner=disk.status(step.path), durable=True
                )
                if not has_content(step.before):
                    disk.create(step.claim, _EMPTY_FILE, b"")
                elif step.before.kind == step.after.kind == "file":
                    disk.copy_attributes(step.path, step.staged, step.after.mode)
        self._make_folders_writable()
        for step in self._each():
            if step.source:
                disk.move(step.source, step.aside)
                disk.create(step.claim, _EMPTY_FILE, b"")
        for step in self._each(deepest_first=True):
            if is_dir(step.before) and not is_dir(step.after):
                disk.remove_folder(step.path)
            elif has_content(step.before) and not has_content(step.after):
                self._set_aside(step)
        for step in self._each():
            if is_dir(step.after) and not is_dir(step.before):
                disk.make_folder(step.path)
            elif step.source:
                disk.move(step.aside, step.path)
            elif has_content(step.after):
                if has_content(step.before):
                    self._set_aside(step)
                disk.move(step.staged, step.path)
        for step in self._each(deepest_first=True):
            if is_dir(step.after):
                disk.set_folder_mode(step.path, step.after.mode)

    def finish(self) -> list[bytes]:
        """Gives the new names of old files that are kept, since a program that had them open has written more."""
        kept = []
        for step in self._each():
            if not has_content(step.before):
                self._disk.remove(step.claim)
            elif self._disk.status(step.aside) and not self.look(step.aside, step.before)[0]:
                kept.append(self._keep_under_new_name(step))
            else:
                self._disk.remove(step.aside)
        return kept

    def take_back(self) -> list[bytes]:
        """Gives the new names of old files whose own place someone has taken since."""
        disk = self._disk
        self._make_folders_writable()
        for step in self._each(deepest_first=True):
            if is_dir(step.after) and not is_dir(step.before):
                with unless(*ABSENT, errno.ENOTEMPTY, errno.EEXIST):
                    disk.remove_folder(step.path)
            elif step.source:
                if disk.status(step.claim) and not disk.status(step.aside):
                    with unless(*ABSENT):
                        disk.move(step.path, step.aside)
                disk.remove(step.claim)
            elif has_content(step.after):
                if self._is_ours(step):
                    disk.remove(step.path)
                disk.remove(step.claim)
                disk.remove(step.staged)
        displaced = []
        for step in self._each():
            if is_dir(step.before):
                with unless(*ABSENT, errno.EEXIST):
                    disk.make_folder(step.path)
            elif disk.status(step.aside) and not step.source:
                displaced += self._put_back(step)
        for step in self._each():
            if step.source and disk.status(step.aside):
                displaced += self._put_back(replace(step, path=step.source))
        for step in self._each(deepest_first=True):
            if is_dir(step.before):
                with unless(*ABSENT):
                    disk.set_folder_mode(step.path, step.before.mode)
        return displaced

    def _each(self, deepest_first: bool = False) -> Iterator[_Step]:
        for step in reversed(self._steps) if deepest_first else self._steps:
            self.at = step.path
            yield step

    def _is_ours(self, step: _Step) -> bool:
        has_begun = self._disk.status(step.aside if has_content(step.before) else step.claim) is not None
        return has_begun and not self._disk.status(step.staged) and self.look(step.path, step.after)[0]

    def _put_back(self, step: _Step) -> list[bytes]:
        with unless(*ABSENT, errno.EEXIST):
            self._disk.move(step.aside, step.path)
            return []
        return [self._keep_under_new_name(step)]

    def _keep_under_new_name(self, step: _Step) -> bytes:
        folder, scratch = split(step.aside)
        mark = scratch.removeprefix(SCRATCH_PREFIX).removesuffix(b".old")
        # macOS refuses a name that ends in half a character.
        name = split(step.path)[1]
        name = name if len(name) <= 200 else name[:200].decode(errors="ignore").encode()
        nearby = join(folder, name + b".before-rewind-" + mark)
        self._disk.move(step.aside, nearby)
        return nearby

    def _set_aside(self, step: _Step) -> None:
        self._disk.move(step.path, step.aside)
        # Checked after the move, when no new writer can find the file any more.
        if not self.look(step.aside, step.before)[0]:
            raise changed_since_plan(step.path)

    def _make_folders_writable(self) -> None:
        """A read-only folder that is itself restored must not stop us. Its mode is set at the end."""
        for step in self._each():
            status = self._disk.status(step.path) if is_dir(step.before) or is_dir(step.after) else None
            if status and S_ISDIR(status.st_mode) and status.st_mode & S_IRWXU != S_IRWXU:
                self._disk.set_folder_mode(step.path, S_IMODE(status.st_mode) | S_IRWXU)


def changed_since_plan(*paths: bytes) -> FolderChanged:
    error = FolderChanged(
        f"{display(paths[0])} changed after the plan was made, so nothing was restored. Run the command again for a "
        "new plan."
    )
    error.paths = paths
    return error


def _folded(path: bytes) -> str:
    """macOS ignores case, and also how an accent is encoded."""
    return unicodedata.normalize("NFD", os.fsdecode(path)).casefold()
