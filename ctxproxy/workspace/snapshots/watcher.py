"""Which paths changed, from inotify. The kernel queues an event before the write returns, so no thread is needed."""

import errno
import os
import re
import select
import sys

from ctxproxy.workspace.disk import read_or_empty
from ctxproxy.workspace.model import join

# File systems that another machine, or the host of this one, can change with no event here.
_SHARED_FILE_SYSTEMS = (b"nfs", b"cifs", b"smb", b"9p", b"fuse", b"virtiofs", b"vboxsf", b"ceph", b"lustre", b"afs")


class Watcher:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._inotify = INotify()
        self._flags = flags
        content = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        names = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        self._mask = int(content | names | flags.ONLYDIR | flags.DONT_FOLLOW)
        self._folders: dict[int, bytes] = {}
        self._renewed: set[int] = set()
        # Out of watches: from here on, only a scan is exact.
        self.exhausted = False

    @classmethod
    def start(cls, root: bytes) -> "Watcher | None":
        if sys.platform != "linux" or is_shared(root, read_or_empty(b"/proc/self/mounts")):
            return None
        try:
            return cls()
        except (ImportError, OSError):
            return None

    def add(self, folder: bytes, path: bytes, writes: bool = True) -> None:
        """Without `writes`, a file that stays open raises no events, so a busy log cannot overflow the queue."""
        if self.exhausted:
            return
        try:
            watch = self._inotify.add_watch(folder, self._mask if writes else self._mask & ~self._flags.MODIFY)
        except OSError as error:
            # A folder that is gone or unreadable cannot be listed either, and its parent tells when that changes.
            self.exhausted = error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG)
            return
        self._folders[watch] = path
        self._renewed.add(watch)

    def has_events(self) -> bool:
        waiting = select.poll()
        try:
            waiting.register(self._inotify, select.POLLIN)
        except ValueError:  # Another thread has closed it.
            return False
        return bool(waiting.poll(0))

    def drain(self) -> tuple[set[bytes], bool]:
        """The paths touched since the last call, and whether those are all of them."""
        flags = self._flags
        lost, removed = int(flags.Q_OVERFLOW | flags.UNMOUNT), int(flags.IGNORED)
        touched, complete = set(), True
        self._renewed.clear()
        # One read takes all that is queued. Reading until empty would never end beside a busy writer.
        for event in self._inotify.read(timeout=0):
            folder = self._folders.get(event.wd)
            if event.mask & lost or (folder == b"" and not event.name):
                complete = False
            elif folder is not None and event.name:
                touched.add(join(folder, os.fsencode(event.name)))
            if event.mask & removed:
                self._folders.pop(event.wd, None)
        return touched, complete

    def drop_stale(self) -> None:
        """After a full scan: stops watching folders that were moved away or are ignored now."""
        for watch in self._folders.keys() - self._renewed:
            del self._folders[watch]
            try:
                self._inotify.rm_watch(watch)
            except OSError:
                continue

    def close(self) -> None:
        self._inotify.close()


def is_shared(root: bytes, mounts: bytes) -> bool:
    """Whether the workspace, or a mount inside it, is on a file system where events are not the whole story."""
    own, inside = (b"", b""), []
    for line in mounts.splitlines():
        _, escaped, kind, *_ = *line.split(b" "), b"", b""
        point = re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), escaped).rstrip(b"/") + b"/"
        if (root + b"/").startswith(point):
            own = (point, kind) if len(point) >= len(own[0]) else own
        elif point.startswith(root + b"/"):
            inside.append(kind)
    return any(kind.startswith(_SHARED_FILE_SYSTEMS) for kind in (own[1], *inside))
