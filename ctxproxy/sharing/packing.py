"""Bodies and snapshots as records, each part of them once."""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any, cast

from msgspec.structs import replace

from ctxproxy import jsonio
from ctxproxy.sharing import records
from ctxproxy.sharing.ignored import Ignored
from ctxproxy.sharing.masking import Masker
from ctxproxy.store.series import Accumulator
from ctxproxy.workspace import FileStore
from ctxproxy.workspace.model import join
from ctxproxy.workspace.storage import manifest, objects

_SPLIT_DEPTH = 2
"""Lists this near the top are split into their items: `messages`, or `request.contents` in an envelope."""
_ANY_NAME = b"any name"
"""Git is asked about this name in a folder, since it would take a folder that is gone from the disk for a file."""
_MARKDOWN_EXPORT = re.compile(rb"# Session \S+\n\n.{1,300} \d+ turns?\n\n## Turn \d")


class ValuePacker:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._values: list[records.Value] = []
        self._numbers: dict[object, int] = {}
        self._lists: dict[object, Accumulator[int | None]] = defaultdict(lambda: Accumulator(self._appended, None))

    def add(self, body: Any, series: object) -> int:
        """Bodies of the same `series` mostly repeat one another."""
        self._lists[series].next_value()
        return self._add(body, 0, self._lists[series])

    def _add(self, value: Any, depth: int, lists: Accumulator[int | None]) -> int:
        if isinstance(value, dict) and depth < _SPLIT_DEPTH:
            self._masker.learn(
                {name: each for name, each in value.items() if isinstance(each, str) and len(each) < 500}
            )
            fields = {name: self._add(each, depth + 1, lists) for name, each in value.items()}
            return self._number(tuple(fields.items()), records.Object(fields))
        if isinstance(value, list) and value:
            return cast(int, lists.over(value)[-1])
        return self._leaf(value)

    def _appended(self, start: int | None, value: Any) -> int:
        item = self._leaf(value)
        return self._number((start, item), records.List(start, item))

    def _leaf(self, value: Any) -> int:
        digest = sha256(jsonio.dumps(value)).digest()
        if digest not in self._numbers:
            self._masker.learn(value)
        return self._number(digest, records.Leaf(value))

    def masked(self) -> Iterator[object]:
        for each in self._values:
            yield records.Leaf(self._masker.json(each.json)) if isinstance(each, records.Leaf) else each

    def _number(self, key: object, record: records.Value) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._values)
            self._values.append(record)
        return self._numbers[key]


class TreePacker:
    """A file that is ignored now, or was when it was captured, becomes a skipped entry."""

    def __init__(self, files: FileStore, masker: Masker, ignored: Ignored, trees: Iterable[str]) -> None:
        """`trees` are all that will be added."""
        self._files, self._masker = files, masker
        self._blobs: dict[str, int | None] = {}
        self._contents: list[str] = []
        self._numbers: dict[tuple[bytes, str], int] = {}
        self._trees: list[records.Tree] = []
        self._entry = cache(self._new_entry)
        seen: set[tuple[bytes, str]] = set()
        self._ignored = ignored.paths(path for tree in trees for path in self._paths(b"", tree, seen))

    def add(self, tree: str, folder: bytes = b"") -> int:
        if (folder, tree) not in self._numbers:
            entries = [self._entry(folder, name, row) for name, row in self._rows(tree).items()]
            self._numbers[folder, tree] = len(self._trees)
            self._trees.append(records.Tree(entries))
        return self._numbers[folder, tree]

    def masked(self) -> Iterator[object]:
        for digest in self._contents:
            yield _blob(self._masker.file(self._files.read(digest)))
        masked = cache(lambda entry: replace(entry, name=self._masker.text(entry.name)))
        for tree in self._trees:
            yield records.Tree(list(map(masked, tree.entries)))

    def _rows(self, tree: str) -> manifest.Rows:
        return manifest.decode(objects.load(self._files.db, "manifests", tree))

    def _paths(self, folder: bytes, tree: str, seen: set[tuple[bytes, str]]) -> Iterator[bytes]:
        if (folder, tree) not in seen:
            seen.add((folder, tree))
            for name, row in self._rows(tree).items():
                if subtree := manifest.subtree_of(row):
                    yield join(join(folder, name), _ANY_NAME)
                    yield from self._paths(join(folder, name), subtree, seen)
                else:
                    yield join(folder, name)

    def _new_entry(self, folder: bytes, name: bytes, row: bytes) -> records.TreeEntry:
        path, entry, shown = join(folder, name), manifest.entry_of(row), name.decode("utf-8", "surrogateescape")
        left_out = records.TreeEntry(shown, "skipped", 0, None, "ignored")
        if subtree := manifest.subtree_of(row):
            is_ignored = entry.ignored or join(path, _ANY_NAME) in self._ignored
            # An ignored folder may hold a tracked file. If it holds none, even the names in it stay here.
            if is_ignored and not self._has_shared_file(path, subtree):
                return left_out
            return records.TreeEntry(shown, "dir", entry.mode, self.add(subtree, path), None)
        if not entry.digest:
            reason: Any = entry.reason if entry.reason in records.REASONS else "ignored"
            return replace(left_out, reason=reason)
        content = None if entry.ignored or path in self._ignored else self._blob_number(entry.digest)
        return left_out if content is None else records.TreeEntry(shown, entry.kind, entry.mode, content, None)

    def _has_shared_file(self, folder: bytes, tree: str) -> bool:
        files = ((join(folder, path), entry) for path, entry in self._files.walk(tree) if entry.digest)
        return any(not entry.ignored and path not in self._ignored for path, entry in files)

    def _blob_number(self, digest: str) -> int | None:
        if digest not in self._blobs:
            content = self._files.read(digest)
            self._blobs[digest] = None if is_an_export(content) else len(self._contents)
            if self._blobs[digest] is not None:
                self._contents.append(digest)
                self._masker.learn(content)
        return self._blobs[digest]


def is_an_export(content: bytes) -> bool:
    """An earlier one that lies in the folder may hold turns that have been dropped since."""
    with suppress(zlib.error):
        return records.FORMAT.encode() in zlib.decompressobj(31).decompress(content[:1000], 60)
    return _MARKDOWN_EXPORT.match(content) is not None


def _blob(content: bytes) -> records.Blob:
    text = content.decode("utf-8", "replace")
    if b"\0" in content or "\ufffd" in text:
        return records.Blob("base64", base64.b64encode(content).decode())
    return records.Blob("utf-8", text)
