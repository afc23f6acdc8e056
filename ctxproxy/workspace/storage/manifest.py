"""One folder's entries as bytes. A subfolder's row names its own manifest, so one digest names a whole tree.

Rows stay encoded until they are needed: most are only ever compared.
"""

import hashlib
from typing import cast

from ctxproxy.workspace.model import Entry, Kind

Rows = dict[bytes, bytes]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode(rows: Rows) -> bytes:
    return b"".join(b"%b\0%b\0" % pair for pair in sorted(rows.items()))


def decode(data: bytes) -> Rows:
    fields = data.split(b"\0")
    return dict(zip(fields[:-1:2], fields[1::2], strict=True))


def row(kind: Kind, mode: int, digest: str, size: int = 0, ignored: bool = False) -> bytes:
    return f"{kind} {digest} {mode:o} {size}{' ignored' * ignored}".encode()


def flagged(row: bytes, ignored: bool, seal: str = "") -> bytes:
    """The row of a file or link, with these flags in place of its own."""
    return b" ".join(row.split(b" ")[:4]) + b" ignored" * ignored + (f" seal={seal}".encode() if seal else b"")


def skipped_row(reason: str, size: int = 0, mtime_ns: int = 0, detail: str = "") -> bytes:
    return f"skipped {reason} {mtime_ns} {size} {detail}".rstrip().encode()


def ignored_row(detail: str, size: int = 0, mtime_ns: int = 0) -> bytes:
    return skipped_row("ignored", size, mtime_ns, detail)


def entry_of(row: bytes) -> Entry:
    kind, what, number, size, *flags = row.decode().split(" ")
    if kind == "skipped":
        return Entry("skipped", size=int(size), reason=what, mtime_ns=int(number), detail="".join(flags))
    seal = flags[-1][5:] if flags and flags[-1].startswith("seal=") else ""
    digest = "" if kind == "dir" else what
    return Entry(cast(Kind, kind), int(number, 8), digest, int(size), ignored="ignored" in flags, seal=seal)


def subtree_of(row: bytes | None) -> str | None:
    return row[4:68].decode() if row and row.startswith(b"dir ") else None


def content_of(row: bytes) -> str | None:
    return row[5:69].decode() if row.startswith((b"file ", b"link ")) else None
