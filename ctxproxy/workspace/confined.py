"""Reading and changing single paths below one folder. No link is followed, so nothing leads outside it."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from ctxproxy.workspace.disk import FOLDER_FLAGS, read_regular
from ctxproxy.workspace.model import Entry, split
from ctxproxy.workspace.storage.manifest import digest_of

ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_OTHER = Entry("skipped")


class Confined:
    def __init__(self, root: bytes) -> None:
        self._root = root

    def status(self, path: bytes) -> os.stat_result | None:
        with unless(*ABSENT), self._parent(path) as (fd, name):
            return os.lstat(name, dir_fd=fd)
        return None

    def has_exact_name(self, path: bytes) -> bool:
        """A disk that ignores case answers for `readme` with `README`."""
        with self._parent(path) as (fd, name):
            return os.fsdecode(name) in os.listdir(fd)

    def read(self, path: bytes, limit: int) -> tuple[Entry | None, bytes]:
        with unless(*ABSENT), self._parent(path) as (fd, name):
            mode = os.lstat(name, dir_fd=fd).st_mode
            if S_ISDIR(mode):
                return Entry("dir", S_IMODE(mode)), b""
            if S_ISLNK(mode):
                target = os.readlink(name, dir_fd=fd)
                return Entry("link", 0, digest_of(target), len(target)), target
            data = read_regular(name, limit, dir_fd=fd)[1] if S_ISREG(mode) else None
            return (_OTHER, b"") if data is None else (Entry("file", S_IMODE(mode), digest_of(data), len(data)), data)
        return None, b""

    def create(
        self, path: bytes, entry: Entry, data: bytes, *, owner: os.stat_result | None = None, durable: bool = False
    ) -> None:
        """A file or a link. With no `owner`, it gets its folder's."""
        with self._parent(path) as (fd, name):
            if entry.kind == "link":
                os.symlink(data, name, dir_fd=fd)
                _set_owner(fd, name, owner)
                return
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=fd), "wb") as file:
                file.write(data)
                file.flush()
                # Before the mode, since a change of owner clears the setuid bit.
                _set_owner(fd, name, owner)
                os.fchmod(file.fileno(), entry.mode)
                if durable:
                    os.fsync(file.fileno())

    def copy_attributes(self, source: bytes, target: bytes, mode: int) -> None:
        """Extended attributes and ACLs, from one regular file to another, as far as the system allows."""
        if sys.platform != "linux":
            return
        with suppress(OSError), self._file(source) as old, self._file(target) as new:
            # Capabilities are granted to one program's bytes, so a write drops them too.
            for name in set(os.listxattr(old)) - {"security.capability"}:
                with suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
            # An ACL sets the mode as well.
            os.fchmod(new, mode)

    def make_folder(self, path: bytes) -> None:
        with self._parent(path) as (fd, name):
            os.mkdir(name, 0o700, dir_fd=fd)
            _set_owner(fd, name, None)

    def set_folder_mode(self, path: bytes, mode: int) -> None:
        with self._folder(path) as fd:
            if S_IMODE(os.fstat(fd).st_mode) != mode:
                os.fchmod(fd, mode)

    def move(self, source: bytes, target: bytes) -> None:
        """Refuses a target that exists."""
        with self._parent(source) as (source_fd, source_name), self._parent(target) as (target_fd, target_name):
            if self.status(target):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
            os.rename(source_name, target_name, src_dir_fd=source_fd, dst_dir_fd=target_fd)

    def remove(self, path: bytes) -> None:
        # Looking first matters on a read-only disk, where even removing nothing is an error.
        if self.status(path):
            with self._parent(path) as (fd, name):
                os.unlink(name, dir_fd=fd)

    def remove_folder(self, path: bytes) -> None:
        with self._parent(path) as (fd, name):
            os.rmdir(name, dir_fd=fd)

    @contextmanager
    def _file(self, path: bytes) -> Iterator[int]:
        with self._parent(path) as (folder, name):
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            yield fd
        finally:
            os.close(fd)

    @contextmanager
    def _parent(self, path: bytes) -> Iterator[tuple[int, bytes]]:
        folder, name = split(path)
        with self._folder(folder) as fd:
            yield fd, name

    @contextmanager
    def _folder(self, path: bytes) -> Iterator[int]:
        """Goes down one name at a time, so that a folder swapped for a link fails."""
        fd = os.open(self._root, FOLDER_FLAGS)
        try:
            for name in path.split(b"/") if path else ():
                outer, fd = fd, os.open(name, FOLDER_FLAGS, dir_fd=fd)
                os.close(outer)
            yield fd
        finally:
            os.close(fd)


@contextmanager
def unless(*codes: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in codes:
            raise


def _set_owner(fd: int, name: bytes, owner: os.stat_result | None) -> None:
    """Root in a container must not leave the user's files owned by root."""
    owner = owner or os.fstat(fd)
    if (owner.st_uid, owner.st_gid) != (os.geteuid(), os.getegid()):
        with suppress(OSError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=fd, follow_symlinks=False)
