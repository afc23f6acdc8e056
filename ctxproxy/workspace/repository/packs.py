"""Copies of git objects, so that `git gc` cannot take what a rewind or an undo needs."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxproxy.workspace.model import MissingData
from ctxproxy.workspace.repository.commands import Git
from ctxproxy.workspace.storage.store import FileStore

_RECENT_COMMITS = 20
_SMALL_REPOSITORY_KB = 2000

MayStore = Callable[[str, int], bool]
"""Asked with a blob's path from the repository's top, and its size."""


def pack(git: Git, roots: Mapping[str, str], but: Collection[str], may_store: MayStore, most_bytes: int) -> bytes:
    """What `roots` reach, and neither `but` nor a remote-tracking ref does. Empty if that is nothing, or too much."""
    tips = roots.keys() - set(but)
    listed = git.walk(tips, but, "--objects", "--missing=allow-any", "--not", "--remotes")
    if not listed:
        return b""
    chosen, total = [], 0
    for line in git.lines(
        "cat-file", "--batch-check=%(objectname) %(objecttype) %(objectsize:disk) %(rest)", stdin=listed
    ):
        name, kind, size, path = [*line.split(" ", 3), "0", ""][:4]
        if kind != "missing" and (kind != "blob" or may_store(path or roots.get(name, ""), int(size))):
            chosen.append(name)
            total += int(size)
    return _pack_of(git, chosen) if chosen and total <= most_bytes else b""


def old_history(git: Git, commit: str | None) -> list[str]:
    """A commit below which the history is not copied in advance. None is needed in a small repository."""
    counts = dict(line.split(": ", 1) for line in git.lines("count-objects", "-v"))
    is_small = int(counts["size"]) + int(counts["size-pack"]) <= _SMALL_REPOSITORY_KB and "alternate" not in counts
    if is_small or commit is None:
        return []
    return git.walk([commit], (), "--first-parent", f"--max-count={_RECENT_COMMITS}")[-1:]


def is_whole(git: Git, roots: Collection[str]) -> bool:
    """Whether these objects exist, with all that they reach."""
    # From git 2.45, `--missing` also excuses a missing root.
    if roots and any(line.endswith(" missing") for line in git.lines("cat-file", "--batch-check", stdin=roots)):
        return False
    check = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
    return not roots or git.attempt(*check, stdin=roots).status == 0


@contextmanager
def with_packs(git: Git, store: FileStore, digests: Iterable[str]) -> Iterator[Git]:
    """The repository as if it also held these stored packs. They lie in a temporary folder."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="ctxproxy-objects-") as folder:
        os.mkdir(Path(folder, "pack"))
        for digest in digests:
            # Safe to ignore: `is_whole` finds out whether that one was needed.
            with suppress(MissingData):
                file = Path(folder, "pack", f"{digest}.pack")
                file.write_bytes(store.read(digest))
                git.run("index-pack", str(file))
        yield git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=folder)


def bring_back(git: Git, store: FileStore, digests: Iterable[str], roots: Collection[str]) -> None:
    """Writes into the repository those objects of the packs that `roots` reach, and no others."""
    with with_packs(git, store, digests) as richer:
        needed = richer.walk(roots, (), "--objects", "--no-object-names", "--missing=allow-any", "--not", "--all")
        if needed:
            git.run("unpack-objects", "-q", stdin=_pack_of(richer, needed))


def _pack_of(git: Git, names: Iterable[str]) -> bytes:
    # With no search for deltas, git mostly copies the bytes that it has.
    return git.run("pack-objects", "--stdout", "-q", "--window=0", stdin=names)
