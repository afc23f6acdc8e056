"""Applying edits to the disk so that they can be taken back from any point.

New content is staged before anything else changes, and old files are renamed aside, not deleted. Taking back is
then renames alone: it needs no free space and no store, and it can itself be killed and run again.
"""

import errno
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from stat import S_IMODE, S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG

from ctxproxy.workspace.disk import open_folder, read_regular
from ctxproxy.workspace.manifest import digest_of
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

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_OTHER = Entry("skipped")


@dataclass(frozen=True)
class _Step:
    path: bytes
    before: Entry | None
    after: Entry | None
    staged: bytes
    aside: bytes


class Swap:
    def __init__(self, root: bytes, token: str, edits: Sequence[Change]) -> None:
        self._root = root
        edited = {edit.path for edit in edits}
        # Top down. Scratch files sit in the nearest folder that no edit touches, so on the same file system.
        self._steps = []
        for number, edit in enumerate(sorted(edits, key=lambda edit: edit.path)):
            stable = next((folder for folder in parents(edit.path) if folder not in edited), b"")
            scratch = join(stable, b"%b%b-%d" % (SCRATCH_PREFIX, token.encode(), number))
            self._steps.append(_Step(edit.path, edit.before, edit.after, scratch + b".new", scratch + b".old"))
        spellings = Counter(map(_folded, edited))
        self._twins = {path for path in edited if spellings[_folded(path)] > 1}
        # The path being worked on, for an error to name.
        self.at = b""

    def look(self, path: bytes, expected: Entry | None) -> tuple[bool, bytes]:
        """Whether the path holds what is expected, judged by content, and that content."""
        self.at = path
        found, data = self._read(path, expected.size if expected else 0)
        if found and not all(map(self._is_listed, self._twins.intersection((path, *parents(path))))):
            # A disk that ignores case answers for `readme` with the `README` that it is to replace.
            found = None
        return found == expected, data

    def apply(self, read: Callable[[str], bytes]) -> None:
        for step in self._each():
            if has_content(step.after):
                self._stage(step, step.after, read(step.after.digest))
        self._open_up_folders()
        for step in self._each(deepest_first=True):
            if is_dir(step.before) and not is_dir(step.after):
                with self._parent(step.path) as (fd, name):
                    os.rmdir(name, dir_fd=fd)
            elif has_content(step.before) and not has_content(step.after):
                self._set_aside(step)
        for step in self._each():
            if is_dir(step.after) and not is_dir(step.before):
                self._make_folder(step.path)
            elif has_content(step.after):
                if has_content(step.before):
                    self._set_aside(step)
                self._move(step.staged, step.path)
        for step in self._each(deepest_first=True):
            if is_dir(step.after):
                self._set_mode(step.path, step.after.mode)

    def finish(self) -> None:
        for step in self._each():
            if has_content(step.before):
                self._remove(step.aside)

    def take_back(self) -> list[bytes]:
        """Gives the new names of old files whose own place someone has taken since."""
        for step in self._each():
            self._remove(step.staged)
        self._open_up_folders()
        for step in self._each(deepest_first=True):
            if is_dir(step.after) and not is_dir(step.before):
                with _unless(*_ABSENT, errno.ENOTEMPTY, errno.EEXIST), self._parent(step.path) as (fd, name):
                    os.rmdir(name, dir_fd=fd)
            elif has_content(step.after) and self._is_ours(step):
                self._remove(step.path)
        displaced = []
        for step in self._each():
            if is_dir(step.before):
                with _unless(*_ABSENT, errno.EEXIST):
                    self._make_folder(step.path)
            elif self._status(step.aside):
                displaced += self._put_back(step)
        for step in self._each(deepest_first=True):
            if is_dir(step.before):
                with _unless(*_ABSENT):
                    self._set_mode(step.path, step.before.mode)
        return displaced

    def _each(self, deepest_first: bool = False) -> Iterator[_Step]:
        for step in reversed(self._steps) if deepest_first else self._steps:
            self.at = step.path
            yield step

    def _is_listed(self, path: bytes) -> bool:
        with self._parent(path) as (fd, name):
            return os.fsdecode(name) in os.listdir(fd)

    def _is_ours(self, step: _Step) -> bool:
        replaced = not has_content(step.before) or self._status(step.aside) is not None
        return replaced and self.look(step.path, step.after)[0]

    def _put_back(self, step: _Step) -> list[bytes]:
        with _unless(*_ABSENT, errno.EEXIST):
            self._move(step.aside, step.path)
            return []
        folder, scratch = split(step.aside)
        mark = scratch.removeprefix(SCRATCH_PREFIX).removesuffix(b".old")
        elsewhere = join(folder, split(step.path)[1][:200] + b".before-rewind-" + mark)
        self._move(step.aside, elsewhere)
        return [elsewhere]

    def _stage(self, step: _Step, entry: Entry, data: bytes) -> None:
        with self._parent(step.staged) as (fd, name):
            owner = self._status(step.path) or os.fstat(fd)
            if entry.kind == "link":
                os.symlink(data, name, dir_fd=fd)
                _hand_over(fd, name, owner)
                return
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=fd), "wb") as file:
                file.write(data)
                file.flush()
                # Before the mode, since a change of owner clears the setuid bit.
                _hand_over(fd, name, owner)
                os.fchmod(file.fileno(), entry.mode)
                os.fsync(file.fileno())

    def _set_aside(self, step: _Step) -> None:
        self._move(step.path, step.aside)
        # Checked after the move, when no new writer can find the file any more.
        if not self.look(step.aside, step.before)[0]:
            raise changed_since_plan(step.path)

    def _open_up_folders(self) -> None:
        """A read-only folder that is itself restored must not stop us. Its mode is set at the end."""
        for step in self._each():
            status = self._status(step.path) if is_dir(step.before) or is_dir(step.after) else None
            if status and S_ISDIR(status.st_mode) and status.st_mode & S_IRWXU != S_IRWXU:
                self._set_mode(step.path, S_IMODE(status.st_mode) | S_IRWXU)

    def _make_folder(self, path: bytes) -> None:
        with self._parent(path) as (fd, name):
            os.mkdir(name, 0o700, dir_fd=fd)
            _hand_over(fd, name, os.fstat(fd))

    def _set_mode(self, path: bytes, mode: int) -> None:
        with open_folder(self._root, path) as fd:
            if S_IMODE(os.fstat(fd).st_mode) != mode:
                os.fchmod(fd, mode)

    def _move(self, source: bytes, target: bytes) -> None:
        with self._parent(source) as (source_fd, source_name), self._parent(target) as (target_fd, target_name):
            if self._status(target):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
            os.rename(source_name, target_name, src_dir_fd=source_fd, dst_dir_fd=target_fd)

    def _remove(self, path: bytes) -> None:
        # Looking first matters on a read-only disk, where even removing nothing is an error.
        if self._status(path):
            with self._parent(path) as (fd, name):
                os.unlink(name, dir_fd=fd)

    def _status(self, path: bytes) -> os.stat_result | None:
        with _unless(*_ABSENT), self._parent(path) as (fd, name):
            return os.lstat(name, dir_fd=fd)
        return None

    def _read(self, path: bytes, limit: int) -> tuple[Entry | None, bytes]:
        with _unless(*_ABSENT), self._parent(path) as (fd, name):
            mode = os.lstat(name, dir_fd=fd).st_mode
            if S_ISDIR(mode):
                return Entry("dir", S_IMODE(mode)), b""
            if S_ISLNK(mode):
                target = os.readlink(name, dir_fd=fd)
                return Entry("link", 0, digest_of(target), len(target)), target
            data = read_regular(name, limit, dir_fd=fd)[1] if S_ISREG(mode) else None
            return (_OTHER, b"") if data is None else (Entry("file", S_IMODE(mode), digest_of(data), len(data)), data)
        return None, b""

    @contextmanager
    def _parent(self, path: bytes) -> Iterator[tuple[int, bytes]]:
        folder, name = split(path)
        with open_folder(self._root, folder) as fd:
            yield fd, name


def changed_since_plan(path: bytes) -> FolderChanged:
    return FolderChanged(
        f"{display(path)} changed after the plan was made, so nothing was restored. Run the command again for a new "
        "plan."
    )


def _folded(path: bytes) -> str:
    return os.fsdecode(path).casefold()


def _hand_over(fd: int, name: bytes, owner: os.stat_result) -> None:
    """Root in a container must not leave the user's files owned by root."""
    if (owner.st_uid, owner.st_gid) != (os.geteuid(), os.getegid()):
        with suppress(OSError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=fd, follow_symlinks=False)


@contextmanager
def _unless(*codes: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in codes:
            raise
