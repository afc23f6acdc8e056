"""What the last snapshot saw in each folder, in memory and in the store's stat cache."""

import marshal
from collections.abc import Iterable
from dataclasses import dataclass, field

import zstandard

from ctxproxy.workspace import objects
from ctxproxy.workspace.database import Database
from ctxproxy.workspace.disk import Stamp
from ctxproxy.workspace.ignore import Scope
from ctxproxy.workspace.manifest import Rows
from ctxproxy.workspace.model import split

_MARSHAL_VERSION = 4


@dataclass(slots=True)
class Listing:
    scope_key: str = ""
    rows: Rows = field(default_factory=dict)
    # A file whose stamp is still this one need not be read again.
    stamps: dict[bytes, Stamp] = field(default_factory=dict)
    # Files that are captured only for as long as they are tracked.
    excepted: set[bytes] = field(default_factory=set)
    # Empty until the manifest is stored.
    digest: str = ""
    children: dict[bytes, "Listing"] = field(default_factory=dict)
    # The rest is known only to the process that listed the folder.
    given: Scope | None = None
    mode: int = 0
    # Totals, with subfolders.
    files: int = 0
    size: int = 0

    def find(self, path: bytes) -> "Listing | None":
        listing = self
        for name in path.split(b"/") if path else ():
            if name not in listing.children:
                return None
            listing = listing.children[name]
        return listing


def save(db: Database, root: bytes, listings: Iterable[tuple[bytes, Listing]]) -> None:
    compress = zstandard.ZstdCompressor(level=1).compress
    records = [
        (
            root,
            path,
            objects.key(listing.digest),
            compress(
                marshal.dumps((listing.scope_key, listing.rows, listing.stamps, listing.excepted), _MARSHAL_VERSION)
            ),
        )
        for path, listing in listings
    ]
    if records:
        with db.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO stat_cache VALUES (?, ?, ?, ?)", records)


def load(db: Database, root: bytes) -> Listing:
    """Only folders whose manifest is still stored, since only then is their content."""
    decompress = zstandard.ZstdDecompressor().decompress
    listings = {b"": Listing()}
    for path, digest, data in db.query(
        "SELECT path, manifest, stat_cache.data FROM stat_cache JOIN manifests ON digest = manifest WHERE root = ?",
        root,
    ):
        try:
            scope_key, rows, stamps, excepted = marshal.loads(decompress(data))
        except (zstandard.ZstdError, ValueError, EOFError, TypeError):
            continue
        listings[path] = Listing(scope_key, rows, stamps, excepted, digest.hex())
    unlinked = [path for path in listings if path]
    while unlinked:
        path = unlinked.pop()
        folder, name = split(path)
        if folder not in listings:
            listings[folder] = Listing()
            unlinked.append(folder)
        listings[folder].children[name] = listings[path]
    return listings[b""]
