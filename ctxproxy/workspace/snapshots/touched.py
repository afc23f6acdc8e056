"""The paths that may have changed, arranged for a walk from the top."""

from collections.abc import Iterable

from ctxproxy.workspace.model import parents, split


class Touched:
    def __init__(self, paths: Iterable[bytes]) -> None:
        self.names: dict[bytes, set[bytes]] = {}
        self.ways_down: dict[bytes, set[bytes]] = {}
        for path in paths:
            folder, name = split(path)
            self.names.setdefault(folder, set()).add(name)
        for folder in self.names:
            for path in (folder, *parents(folder)) if folder else ():
                above, name = split(path)
                self.ways_down.setdefault(above, set()).add(name)
