"""The repository around one workspace, as its snapshots see it."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ctxproxy.workspace.model import MissingData
from ctxproxy.workspace.repository.commands import GitFailed
from ctxproxy.workspace.repository.reading import Reader
from ctxproxy.workspace.repository.records import UNKNOWN, Records
from ctxproxy.workspace.storage.store import FileStore


class Tracker:
    def __init__(self, root: Path, store: FileStore, is_excluded: Callable[[bytes], bool], most_bytes: int) -> None:
        """No copy is kept of a blob that is over `most_bytes`, or whose path in the workspace is excluded."""
        self._root, self._store, self._is_excluded, self._most_bytes = root, store, is_excluded, most_bytes
        self._reader, self.records = Reader(root), Records(store)
        self.is_current = False
        """Whether the latest `record` is that of the present state."""

    @property
    def has_news(self) -> bool:
        return self._reader.has_news

    def record(self, last: str | None, foreign: Iterable[str] = ()) -> str | None:
        """The record of the present state. It is `last` if nothing has changed since that, or if git cannot tell.

        Call it with the folder locked and inside `store.uncollected()`, and keep what it gives before leaving that.
        """
        state, previous = self._reader.read(), UNKNOWN
        with suppress(MissingData):
            previous = self.records.load(last) if last else UNKNOWN
        self.is_current = state is not None
        if state is None or (previous is not UNKNOWN and state == previous.state):
            return last

        def may_store(path: str, size: int) -> bool:
            inside = self.path_in_workspace(state.top, path)
            return size <= self._most_bytes and not (inside and self._is_excluded(inside))

        try:
            return self.records.save(state, previous, may_store, foreign)
        except GitFailed:
            self.is_current = False
            return last

    def path_in_workspace(self, top: str, path: str) -> bytes | None:
        """For a path from the repository's top. None if it lies outside the workspace."""
        whole, root = os.fsencode(f"{top}/{path}"), bytes(self._root) + b"/"
        return whole.removeprefix(root) if whole.startswith(root) else None
