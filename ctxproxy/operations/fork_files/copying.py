"""Copying files and folders that no snapshot holds. All is listed first, so that what cannot fit is not begun."""

import errno
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from ctxproxy.operations.fork_files import cloning
from ctxproxy.operations.fork_files.kinds import is_never_copied
from ctxproxy.workspace import git
from ctxproxy.workspace.sqlite_files import is_database

Skip = Callable[[str, bool], bool]
"""Given a path in the original, and whether it is a folder."""

_THREADS = min(os.cpu_count() or 1, 8)
_BATCH = 200
_SQLITE_PAGE = 512
_SHARE_OF_FREE_SPACE = 0.9


@dataclass(frozen=True, slots=True)
class Link:
    source: str
    target: str
    text: str


class NoRoom(Exception):
    pass


class Copier:
    def __init__(self, never: Collection[str]) -> None:
        self._never = never
        self._folders: dict[str, int] = {}
        self._may_clone = False
        self.files: dict[str, tuple[str, os.stat_result]] = {}
        """By target, the source and its status."""
        self.links: list[Link] = []
        """Listed and not made: where they lead is for the caller to decide."""
        self.repositories: list[str] = []
        self.unreadable: list[str] = []
        self.bytes_written = 0

    def add(self, source: str, target: str, skip: Skip) -> None:
        name = os.path.basename(source)
        if is_never_copied(name) or source in self._never:
            return
        with self._reading(source):
            if name == ".git" and os.path.exists((own := git.git_dir(os.fsencode(source[:-5]))) + b"/HEAD"):
                self._add_repository(os.path.realpath(os.fsdecode(own)), target)
                return
            status = os.lstat(source)
            if skip(source, S_ISDIR(status.st_mode)):
                return
            if S_ISLNK(status.st_mode):
                self.links.append(Link(source, target, os.readlink(source)))
            elif S_ISREG(status.st_mode):
                self.files[target] = source, status
            elif S_ISDIR(status.st_mode):
                names = os.listdir(source)
                if ".git" not in names or not git.is_linked_worktree(os.fsencode(source)):
                    self._folders[target] = S_IMODE(status.st_mode)
                    for each in names:
                        self.add(f"{source}/{each}", f"{target}/{each}", skip)

    def copy(self) -> None:
        for folder in self._folders:
            os.makedirs(folder, exist_ok=True)
        if not self.files:
            return
        self._require_room()
        databases = self._take_out_databases()
        targets = list(self.files)
        threads = ThreadPoolExecutor(_THREADS)
        try:
            list(threads.map(self._copy_files, (targets[at : at + _BATCH] for at in range(0, len(targets), _BATCH))))
        finally:
            threads.shutdown(cancel_futures=True)
        for target, source in databases.items():
            with self._reading(source):
                cloning.copy_database(source, target)

    def finish(self) -> None:
        """Last, since a folder may be read-only."""
        for folder, mode in reversed(self._folders.items()):
            os.chmod(folder, mode)

    def _add_repository(self, git_dir: str, target: str) -> None:
        """A submodule's too becomes a `.git` folder of its own, which git accepts, and which points nowhere."""
        self.repositories.append(target)
        self._folders[target] = S_IMODE(os.stat(git_dir).st_mode)
        # `worktrees` leads back to the original's checkouts, and each of `modules` is copied where its files are.
        for name in set(os.listdir(git_dir)) - {"worktrees", "modules"}:
            self.add(f"{git_dir}/{name}", f"{target}/{name}", lambda path, _: path.endswith(".lock"))

    def _require_room(self) -> None:
        largest = max(self.files, key=lambda target: self.files[target][1].st_size)
        probe = f"{os.path.dirname(largest)}/.ctxproxy-{os.urandom(4).hex()}"
        self._may_clone = cloning.clone(self.files[largest][0], probe)
        if os.path.lexists(probe):
            os.unlink(probe)
        self.bytes_written = 0 if self._may_clone else sum(status.st_size for _, status in self.files.values())
        if self.bytes_written > shutil.disk_usage(os.path.dirname(largest)).free * _SHARE_OF_FREE_SPACE:
            raise NoRoom

    def _take_out_databases(self) -> dict[str, str]:
        """By target, the source. A database and its sidecar files must be of one moment, so they are copied as one."""
        databases = {}
        for target, (source, status) in list(self.files.items()):
            ending = next((each for each in cloning.SQLITE_SIDECARS if source.endswith(each)), "")
            is_in_pages = status.st_size and status.st_size % _SQLITE_PAGE == 0
            if (ending or is_in_pages) and is_database(source.removesuffix(ending)):
                databases[target.removesuffix(ending)] = source.removesuffix(ending)
                del self.files[target]
        return databases

    def _copy_files(self, targets: list[str]) -> None:
        for target in targets:
            source, status = self.files[target]
            with self._reading(source):
                cloning.copy_file(source, target, status, may_clone=self._may_clone)

    @contextmanager
    def _reading(self, source: str) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            pass  # Programs go on working in the original.
        except RecursionError:
            self.unreadable.append(source)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise NoRoom from error
            self.unreadable.append(source)
