"""Which ignored files a snapshot captures, and how far it looks for them."""

import os
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from ctxproxy.workspace import names
from ctxproxy.workspace.model import Limits, join
from ctxproxy.workspace.snapshots.listing import Candidate, Listing
from ctxproxy.workspace.storage import manifest

MAX_FILES = 1_000

# How many entries are looked at: directly in an ignored folder, in its subfolders, and in all ignored folders.
MAX_ENTRIES = 5_000
MAX_ENTRIES_BELOW = 1_000
MAX_ENTRIES_IN_ALL = 10_000
# A folder this small gets twice the room, so that a data set does not crowd out the `db/` beside it.
_SMALL_FOLDER = 25

# A file that was growing is captured again once it has rested for this long.
REST_NS = 300_000_000_000
GROWING = manifest.ignored_row("growing")


class EntryBudget:
    """Counts the entries of ignored folders during one scan, which must not cost more for a large data set."""

    def __init__(self) -> None:
        self.used = 0
        # The count at which the subfolders of the present ignored folder began.
        self.floor = 0

    def admit(self, folder: bytes, is_top: bool) -> set[bytes] | None:
        """The names in the folder, or None if it has more than the budget allows."""
        below = 0 if is_top else self.used - self.floor
        room = min(MAX_ENTRIES if is_top else MAX_ENTRIES_BELOW - below, MAX_ENTRIES_IN_ALL - self.used)
        if below < 2 * MAX_ENTRIES_BELOW and self.used < 2 * MAX_ENTRIES_IN_ALL:
            room = max(room, _SMALL_FOLDER)
        if room <= 0:
            return None
        with os.scandir(folder) as entries:
            found = {entry.name for entry in islice(entries, room + 1)}
        # A name that is only listed costs far less than one that is looked at.
        self.used += len(found) if len(found) <= room else len(found) // 20
        if is_top:
            self.floor = self.used
        return found if len(found) <= room else None


def rank_of(path: bytes, name: bytes, in_ignored_folder: bool) -> int:
    """Lower goes first: secrets, databases, files among the sources, files in ignored folders, logs."""
    if names.is_secret(name):
        return 0
    if names.is_database(name):
        return 1
    return 4 if names.is_log(path) else 2 + in_ignored_folder


def is_recent(mtime_ns: int) -> bool:
    return abs(time.time_ns() - mtime_ns) < REST_NS


def count_append(listing: Listing, name: bytes, mtime_ns: int) -> int:
    """How many times in a row the file has now been appended to, with no rest in between."""
    count, last = listing.appends.get(name, (0, 0))
    listing.appends[name] = count + 1 if is_recent(last) else 1, mtime_ns
    return listing.appends[name][0]


def is_growing(path: bytes, size: int, appends: int) -> bool:
    """Whether a file that has been appended to so many times in a row is no longer worth storing each time."""
    if names.is_log(path):
        return appends >= 3 or size > 64_000
    return appends >= 3 and appends * size > 1_000_000


def changes(top: Listing, limits: Limits) -> Iterator[tuple[bytes, Candidate, bool]]:
    """Each candidate to start or stop capturing, with its folder. Within a rank, those captured already go first."""
    files, size = MAX_FILES, limits.max_ignored_bytes
    queue = sorted(
        (candidate.rank, name not in listing.taken, candidate.size, folder, name, candidate)
        for folder, listing in _with_candidates(b"", top)
        for name, candidate in listing.candidates.items()
    )
    for _, is_new, _, folder, _, candidate in queue:
        fits = len(candidate.files) <= files and candidate.size <= size
        if fits:
            files, size = files - len(candidate.files), size - candidate.size
        if fits == is_new:
            yield folder, candidate, fits


def _with_candidates(path: bytes, listing: Listing) -> Iterable[tuple[bytes, Listing]]:
    yield path, listing
    for name, child in listing.children.items():
        if child.candidate_count:
            yield from _with_candidates(join(path, name), child)
