"""What the last snapshot saw in each folder, in memory and in the store's stat cache."""

import marshal
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxproxy.workspace.disk import Stamp
from ctxproxy.workspace.model import split
from ctxproxy.workspace.snapshots.ignore import Scope
from ctxproxy.workspace.sqlite_files import main_of
from ctxproxy.workspace.storage import objects
from ctxproxy.workspace.storage.database import Database
from ctxproxy.workspace.storage.manifest import Rows, ignored_row

_MARSHAL_VERSION = 4


class Candidate(NamedTuple):
    """An ignored file, or the files of one database, to be captured if the budget has room."""

    rank: int
    size: int
    # Each as name, size and mtime.
    files: tuple[tuple[bytes, int, int], ...]

    def over_budget_rows(self) -> Rows:
        return {name: ignored_row("over-budget", size, mtime_ns) for name, size, mtime_ns in self.files}


@dataclass(slots=True)
class Listing:
    scope_key: str = ""
    rows: Rows = field(default_factory=dict)
    # A file whose stamp is still this one need not be read again.
    stamps: dict[bytes, Stamp] = field(default_factory=dict)
    # Captured files that are judged again even when unchanged: those that a rule ignores, and databases with sidecars.
    excepted: set[bytes] = field(default_factory=set)
    # For an ignored file: how many times in a row it was appended to, and when last.
    appends: dict[bytes, tuple[int, int]] = field(default_factory=dict)
    # Empty until the manifest is stored.
    digest: str = ""
    children: dict[bytes, "Listing"] = field(default_factory=dict)
    # The rest is known only to the process that listed the folder.
    # The rules that it inherited from the folders above.
    given: Scope | None = None
    mode: int = 0
    candidates: dict[bytes, Candidate] = field(default_factory=dict)
    # The candidates that are captured.
    taken: set[bytes] = field(default_factory=set)
    # Totals, with subfolders. The first two leave out ignored files, which have a budget of their own.
    files: int = 0
    size: int = 0
    candidate_count: int = 0
    ignored_entries: int = 0

    def drop_candidate(self, name: bytes) -> None:
        self.candidates = {other: candidate for other, candidate in self.candidates.items() if other != name}

    def find(self, path: bytes) -> "Listing | None":
        listing = self
        for name in path.split(b"/") if path else ():
            if name not in listing.children:
                return None
            listing = listing.children[name]
        return listing


@dataclass(slots=True)
class Visit:
    """A folder whose manifest may have to be written anew."""

    path: bytes
    listing: Listing
    old: Listing
    # Empty if this scan did not list the folder.
    scanned: dict[bytes, Stamp] = field(default_factory=dict)
    unread: set[bytes] = field(default_factory=set)
    ignored: set[bytes] = field(default_factory=set)
    # The databases that have sidecar files.
    families: dict[bytes, list[bytes]] = field(default_factory=dict)

    def set_taken(self, candidate: Candidate, taken: bool) -> None:
        """Decides whether this snapshot captures the candidate."""
        new, names = self.listing, [name for name, _, _ in candidate.files]
        if new.stamps is self.old.stamps:
            # The old listing must still hold if this snapshot fails.
            new.stamps, new.excepted, new.taken = dict(new.stamps), set(new.excepted), set(new.taken)
        for name in names:
            new.rows.pop(name, None)
            new.stamps.pop(name, None)
        if taken:
            new.taken.add(names[0])
            for each in (new.excepted, self.unread, self.ignored):
                each.update(names)
            if len(names) > 1:
                self.families.setdefault(main_of(names[0]), names)
        else:
            new.taken.discard(names[0])
            self.unread.difference_update(names)
            new.rows |= candidate.over_budget_rows()


def save(db: Database, root: bytes, listings: Iterable[tuple[bytes, Listing]]) -> None:
    records = []
    for path, each in listings:
        kept = each.scope_key, each.rows, each.stamps, each.excepted, each.appends
        records.append((root, path, objects.key(each.digest), marshal.dumps(kept, _MARSHAL_VERSION)))
    if records:
        with db.transaction():
            db.insert("stat_cache", records, "REPLACE")


def load(db: Database, root: bytes) -> Listing:
    """Leaves out folders whose manifest has been collected, since their content may be gone too."""
    listings = {b"": Listing()}
    for path, digest, data in db.query(
        "SELECT path, manifest, stat_cache.data FROM stat_cache JOIN manifests ON digest = manifest WHERE root = ?",
        root,
    ):
        try:
            scope_key, rows, stamps, excepted, appends = marshal.loads(data)
        except (ValueError, EOFError, TypeError):
            continue
        listings[path] = Listing(scope_key, rows, stamps, excepted, appends, digest.hex())
    unlinked = [path for path in listings if path]
    while unlinked:
        path = unlinked.pop()
        folder, name = split(path)
        if folder not in listings:
            listings[folder] = Listing()
            unlinked.append(folder)
        listings[folder].children[name] = listings[path]
    return listings[b""]
