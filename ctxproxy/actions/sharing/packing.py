"""Bodies and snapshots as records, each part of them once."""

import base64
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from ctxproxy import jsonio
from ctxproxy.actions.sharing import records
from ctxproxy.actions.sharing.masking import Masker
from ctxproxy.workspace import Entry, FileStore, manifest, objects

_SPLIT_DEPTH = 2
"""Lists this near the top are split into their items: `messages`, or `request.contents` in an envelope."""


class ValuePacker:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._values: list[records.Leaf | records.List | records.Object] = []
        self._numbers: dict[object, int] = {}

    def add(self, value: Any, depth: int = 0) -> int:
        if isinstance(value, dict) and depth < _SPLIT_DEPTH:
            self._masker.learn(
                {name: each for name, each in value.items() if isinstance(each, str) and len(each) < 500}
            )
            fields = {name: self.add(each, depth + 1) for name, each in value.items()}
            return self._number(tuple(fields.items()), records.Object(fields))
        if isinstance(value, list) and value and depth <= _SPLIT_DEPTH:
            last: int | None = None
            for item in (self.add(each, _SPLIT_DEPTH + 1) for each in value):
                last = self._number((last, item), records.List(last, item))
            assert last is not None
            return last
        digest = sha256(jsonio.dumps(value)).digest()
        if digest not in self._numbers:
            self._masker.learn(value)
        return self._number(digest, records.Leaf(value))

    def masked(self) -> Iterator[object]:
        for each in self._values:
            yield records.Leaf(self._masker.json(each.json)) if isinstance(each, records.Leaf) else each

    def _number(self, key: object, record: records.Leaf | records.List | records.Object) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._values)
            self._values.append(record)
        return self._numbers[key]


class TreePacker:
    def __init__(self, files: FileStore, masker: Masker) -> None:
        self._files, self._masker = files, masker
        self._blobs: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._trees: list[records.Tree] = []

    def add(self, tree: str) -> int:
        if tree not in self._numbers:
            rows = manifest.decode(objects.load(self._files.db, "manifests", tree))
            entries = [
                self._entry(name, manifest.entry_of(row), manifest.subtree_of(row)) for name, row in rows.items()
            ]
            self._numbers[tree] = len(self._trees)
            self._trees.append(records.Tree(entries))
        return self._numbers[tree]

    def masked(self) -> Iterator[object]:
        for digest in self._blobs:
            yield _blob(self._masker.file(self._files.read(digest)))
        yield from self._trees

    def _entry(self, name: bytes, entry: Entry, subtree: str | None) -> records.TreeEntry:
        content = self.add(subtree) if subtree else None
        if entry.digest:
            if entry.digest not in self._blobs:
                self._masker.learn(self._files.read(entry.digest))
            content = self._blobs.setdefault(entry.digest, len(self._blobs))
        reason: Any = entry.reason or None
        return records.TreeEntry(name.decode("utf-8", "surrogateescape"), entry.kind, entry.mode, content, reason)


def _blob(content: bytes) -> records.Blob:
    text = content.decode("utf-8", "replace")
    if b"\0" in content or "\ufffd" in text:
        return records.Blob("base64", base64.b64encode(content).decode())
    return records.Blob("utf-8", text)
