"""Files that grow all the time, such as logs. A snapshot with the watcher does not look at them until they stop."""

import os
from stat import S_ISREG

from ctxproxy.workspace.model import split
from ctxproxy.workspace.snapshots import budget
from ctxproxy.workspace.snapshots.listing import Listing

# Up to this many entries, listing a folder at each snapshot costs less than an event for each write to a log.
MUTED_ENTRIES = 200


class GrowingFiles:
    def __init__(self, root: bytes) -> None:
        self._root = root
        # For each file: whether the watcher has stopped reporting writes in its folder.
        self._muted: dict[bytes, bool] = {}

    def paths_to_scan(self, touched: set[bytes]) -> set[bytes]:
        """The touched paths, without the files that are still growing, and with those that have stopped."""
        due = {path for path, muted in self._muted.items() if muted or not self._grows(path)}
        return touched - self._muted.keys() | due

    def update(self, top: Listing, found: dict[bytes, bool]) -> None:
        self._muted = {
            path: muted
            for path, muted in (self._muted | found).items()
            if (folder := top.find(split(path)[0])) and folder.rows.get(split(path)[1]) == budget.GROWING
        }

    def _grows(self, path: bytes) -> bool:
        try:
            status = os.lstat(self._root + b"/" + path)
        except OSError:
            return False
        return S_ISREG(status.st_mode) and budget.is_recent(status.st_mtime_ns)
