"""The snapshots in a file that is being imported. Checked out, none reaches outside its folder."""

import base64
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import IO

from ctxproxy.config import Settings
from ctxproxy.sharing import records
from ctxproxy.sharing.records import Invalid, require
from ctxproxy.workspace import FileStore
from ctxproxy.workspace.model import SCRATCH_PREFIX
from ctxproxy.workspace.snapshots.scan import MAX_DEPTH
from ctxproxy.workspace.storage import manifest, objects

_LONGEST_NAME, _LONGEST_LINK = 255, 1024
_SAFE_MODES = 0o775
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


@dataclass(slots=True)
class _Tree:
    entries: dict[bytes, records.TreeEntry]
    count: int = 0
    size: int = 0
    depth: int = 0
    has_links: bool = False


class Trees:
    def __init__(self, settings: Settings, spool: IO[bytes]) -> None:
        """File content waits in `spool` until the whole file has passed."""
        self._settings, self._spool = settings, spool
        self._blobs: list[tuple[int, int]] = []
        self._trees: list[_Tree] = []
        self._stored_blobs: dict[int, str] = {}
        self._stored_trees: dict[tuple[int, int], str] = {}
        self.links_left_out: set[tuple[bytes, bytes]] = set()

    def add_blob(self, blob: records.Blob) -> None:
        try:
            content = blob.data.encode() if blob.encoding == "utf-8" else base64.b64decode(blob.data, validate=True)
        except ValueError:
            raise Invalid(f"a file's content is not {blob.encoding}") from None
        start = self._spool.tell()
        require(start + len(content) <= self._settings.max_total_bytes, "its files are over `max_total_bytes`")
        self._blobs.append((start, self._spool.write(content)))

    def add(self, record: records.Tree) -> None:
        tree = _Tree({_name(entry): entry for entry in record.entries}, len(record.entries))
        require(len(tree.entries) == len(record.entries), "a folder has one name twice")
        for entry in record.entries:
            if entry.kind == "dir":
                self.require_tree(entry.content)
                child = self._trees[entry.content or 0]
                tree.count, tree.size = tree.count + child.count, tree.size + child.size
                tree.depth, tree.has_links = max(tree.depth, child.depth + 1), tree.has_links or child.has_links
            elif entry.kind != "skipped":
                require(entry.content is not None and entry.content < len(self._blobs), "a file's content is missing")
                tree.size += self._blobs[entry.content or 0][1]
                tree.has_links |= entry.kind == "link"
        # Twice, since the setting counts neither folders nor what is skipped.
        require(tree.count <= 2 * self._settings.max_files, "a snapshot is over `max_files`")
        require(tree.size <= self._settings.max_total_bytes, "a snapshot is over `max_total_bytes`")
        require(tree.depth <= MAX_DEPTH, "its folders are nested too deeply")
        self._trees.append(tree)

    def require_tree(self, number: int | None) -> None:
        require(number is not None and number < len(self._trees), "it names a folder that is not there")

    def store(self, files: FileStore, numbers: set[int]) -> dict[int, str]:
        """The id of each of these snapshots. Hold `files.uncollected()` until they are recorded."""
        writer = objects.Writer(files.db)
        stored = {number: self._store(writer, number, 0) for number in numbers}
        writer.flush()
        return stored

    def _store(self, writer: objects.Writer, number: int, depth: int) -> str:
        tree = self._trees[number]
        key = number, depth if tree.has_links else 0
        if key not in self._stored_trees:
            # Where case does not count, what is meant for a folder would be written through a link of that name.
            spellings = Counter(map(_folded, tree.entries) if tree.has_links else ())
            rows = {}
            for name, entry in tree.entries.items():
                if entry.kind == "link" and (spellings[_folded(name)] > 1 or not self._stays_inside(entry, depth)):
                    self.links_left_out.add((name, self._read(entry.content or 0, _LONGEST_LINK)))
                    rows[name] = manifest.skipped_row("unreadable")
                else:
                    rows[name] = self._row(writer, entry, depth)
            self._stored_trees[key] = writer.add("manifests", manifest.encode(rows))
        return self._stored_trees[key]

    def _row(self, writer: objects.Writer, entry: records.TreeEntry, depth: int) -> bytes:
        content, mode = entry.content or 0, entry.mode & _SAFE_MODES
        if entry.kind == "skipped":
            return manifest.skipped_row(entry.reason or "unreadable")
        if entry.kind == "dir":
            return manifest.row("dir", mode | 0o700, self._store(writer, content, depth + 1))
        if content not in self._stored_blobs:
            self._stored_blobs[content] = writer.add("blobs", self._read(content))
        mode = 0 if entry.kind == "link" else mode | 0o400
        return manifest.row(entry.kind, mode, self._stored_blobs[content], self._blobs[content][1])

    def _stays_inside(self, link: records.TreeEntry, depth: int) -> bool:
        """It may climb only at its start: `..` after a name climbs from wherever that name leads."""
        target = self._read(link.content or 0, _LONGEST_LINK)
        parts = [part for part in target.split(b"/") if part not in (b"", b".")]
        climbs = parts.count(b"..")
        return (
            0 < len(target) < _LONGEST_LINK
            and not (target.startswith(b"/") or b"\0" in target)
            and climbs <= depth
            and all(part != b".." and _folded(part) != ".git" for part in parts[climbs:])
        )

    def _read(self, number: int, most: int | None = None) -> bytes:
        start, size = self._blobs[number]
        self._spool.seek(start)
        return self._spool.read(min(size, most or size))


def _name(entry: records.TreeEntry) -> bytes:
    try:
        name = entry.name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        name = b""
    is_plain = name not in (b"", b".", b"..") and b"/" not in name and b"\0" not in name and len(name) <= _LONGEST_NAME
    # git runs what a repository's own files say.
    is_reserved = entry.kind != "skipped" and (_folded(name) == ".git" or name.startswith(SCRATCH_PREFIX))
    require(is_plain and not is_reserved, f"{entry.name[:60]!r} cannot name a file")
    return name


def _folded(name: bytes) -> str:
    text = _IGNORED_BY_MACOS.sub("", name.decode("utf-8", "replace"))
    return unicodedata.normalize("NFD", text.casefold()).rstrip(". ")
