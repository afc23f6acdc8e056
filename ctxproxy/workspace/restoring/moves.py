"""Finds uncaptured paths that were moved. A restore cannot write them again, but it can move them back."""

from collections.abc import Iterator, Sequence

from ctxproxy.workspace.model import Change, has_content, join, parents, split
from ctxproxy.workspace.restoring.only_copies import Uncaptured


def found_moves(changes: Sequence[Change], uncaptured: Uncaptured) -> Iterator[tuple[bytes, bytes]]:
    """Each uncaptured path that went away, with the one new path that it evidently became."""
    if not uncaptured.gone:
        return
    first = {change.path: change.before for change in reversed(changes)}
    last = {change.path: change.after for change in changes}
    created = {path for path, entry in last.items() if entry and first[path] is None}
    deleted = {path for path, entry in last.items() if first[path] and entry is None}
    folders = _moved_folders(changes, created, deleted)
    same: dict[bytes, set[bytes]] = {}
    for path in created:
        if origin := uncaptured.same_as(path):
            same.setdefault(origin, set()).add(path)
    for path in sorted(uncaptured.gone & deleted):
        along = {join(new, path[len(old) + 1 :]) for old in parents(path) for new in folders.get(old, ())}
        places = along & created or same.get(path, set())
        if len(places) == 1:
            yield path, places.pop()


def _moved_folders(changes: Sequence[Change], created: set[bytes], deleted: set[bytes]) -> dict[bytes, set[bytes]]:
    """For each folder that went, the new folders in which its captured files have turned up."""
    arrived: dict[tuple[bytes, str], set[bytes]] = {}
    for change in changes:
        if change.path in created and has_content(change.after) and change.after.size:
            arrived.setdefault((split(change.path)[1], change.after.digest), set()).add(change.path)
    folders: dict[bytes, set[bytes]] = {}
    for change in changes:
        if change.path in deleted and has_content(change.before):
            for place in arrived.get((split(change.path)[1], change.before.digest), ()):
                for old, new in zip(parents(change.path), parents(place), strict=False):
                    if old in deleted:
                        folders.setdefault(old, set()).add(new)
                    if split(old)[1] != split(new)[1]:
                        break
    return folders
