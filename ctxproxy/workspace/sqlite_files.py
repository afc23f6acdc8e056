"""A SQLite database is up to four files, which are sound only as they were together at one instant."""

import os
from collections.abc import Mapping
from contextlib import suppress
from stat import S_ISREG

from ctxproxy.workspace.disk import Stamp, read_regular
from ctxproxy.workspace.model import Entry, has_content
from ctxproxy.workspace.storage.manifest import digest_of

HEADER = b"SQLite format 3\0"
SIDECARS = (b"-wal", b"-shm", b"-journal")

_TRIES = 3

Reading = tuple[os.stat_result, bytes | None]


def is_database(path: str | bytes) -> bool:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(len(HEADER)) == HEADER
    return False


def main_of(path: bytes) -> bytes:
    return path.rpartition(b"-")[0] if path.endswith(SIDECARS) else path


def family_of(path: bytes) -> list[bytes]:
    """The main file first, and then each sidecar that it may have."""
    return [main_of(path) + ending for ending in (b"", *SIDECARS)]


def families_in(stamps: Mapping[bytes, Stamp]) -> dict[bytes, list[bytes]]:
    """For each file of a folder that has sidecars: its name, and then theirs."""
    mains = {main_of(name) for name in stamps if name.endswith(SIDECARS)}
    found = {main: [name for name in family_of(main) if name in stamps and S_ISREG(stamps[name][1])] for main in mains}
    return {main: family for main, family in found.items() if len(family) > 1 and family[0] == main}


def seal_of(family: Mapping[bytes, Entry | None]) -> str:
    """Names the content of these files together. It is empty where the main file holds all the data."""
    parts = [
        (path[len(main_of(path)) :], entry.digest)
        for path, entry in sorted(family.items())
        # The -shm file is an index, which SQLite rebuilds when it first opens the database.
        if has_content(entry) and entry.size and not path.endswith(b"-shm")
    ]
    return digest_of(repr(parts).encode())[:16] if any(ending for ending, _ in parts) else ""


def read_together(folder: bytes, main: bytes, limit: int) -> dict[bytes, Reading] | None:
    """The files as a crash at one instant would leave them, which SQLite recovers from. None if they never rest."""
    earlier = None
    for _ in range(_TRIES + 1):
        found = {}
        for name in family_of(main):
            path = folder + b"/" + name
            try:
                if S_ISREG(os.lstat(path).st_mode):
                    found[name] = read_regular(path, limit)
            except FileNotFoundError:
                continue
        # By content as well, since two writes within one tick of the clock leave the same time.
        state = {name: (status.st_mtime_ns, data) for name, (status, data) in found.items() if name != main + b"-shm"}
        if state == earlier:
            return found
        earlier = state
    return None
