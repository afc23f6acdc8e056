"""The state that every action works on."""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ctxproxy.config import Settings, private_folder
from ctxproxy.context.price_cache import PriceCache
from ctxproxy.context.prices import Prices
from ctxproxy.history.model import Node
from ctxproxy.state.activity import Activity
from ctxproxy.state.presence import Presence
from ctxproxy.store import Alert, Store
from ctxproxy.workspace import FileStore, Folder, Limits


class App:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.home)
        self.activity = Activity(self.store)
        self.presence = Presence(settings.home / "proxies")
        self.prices = Prices(settings.models, PriceCache(settings.home).look_up)
        self.listeners: list[Callable[[Alert], None]] = []
        """Told of each alert that this process raises. They must return at once."""
        self.frame_listeners: list[Callable[[Node], None]] = []
        """Told of each call that this process has recorded, once its response is stored. They must return at once."""
        self.on_corrupt_snapshots: Callable[[], None] | None = None
        """Set before `files` is first used, by a process that repairs them. It must return at once."""
        self._folders: dict[str, Folder] = {}
        self._lock = threading.RLock()

    @property
    def files(self) -> FileStore:
        with self._lock:
            return self._files

    @cached_property
    def _files(self) -> FileStore:
        return FileStore(private_folder(self.settings.home) / "files.db", self.on_corrupt_snapshots)

    def folder(self, workspace: str) -> Folder:
        # Without the lock, which may be held while the snapshots' database is opened. The event loop asks too.
        if folder := self._folders.get(workspace):
            return folder
        with self._lock:
            if workspace not in self._folders:
                given = self.settings
                limits = Limits(
                    given.max_file_bytes,
                    given.max_files,
                    given.max_total_bytes,
                    given.include,
                    given.exclude,
                    given.max_ignored_file_bytes,
                    given.max_ignored_bytes,
                )
                # A fork's folder lies inside the state folder.
                skip = [] if Path(workspace).is_relative_to(given.home) else [given.home]
                self._folders[workspace] = Folder(Path(workspace), self.files, limits, skip=skip)
            return self._folders[workspace]

    def alert(
        self, kind: str, cause: str, workspace: str, message: str, node: Node | None = None, session: str | None = None
    ) -> None:
        """Raised once for each cause."""
        alert = Alert(f"{kind}:{cause}", time.time(), kind, workspace, message, session)
        if node:
            alert.session, alert.node = session or node.session, node.id
        if self.store.alerts.add(alert):
            self.announce(alert)

    def announce(self, alert: Alert) -> None:
        for listener in self.listeners:
            listener(alert)

    def close(self) -> None:
        self.activity.close()
        for folder in self._folders.values():
            folder.close()
        self._folders.clear()
        if "_files" in self.__dict__:
            self.__dict__.pop("_files").close()
        self.store.database.close()
