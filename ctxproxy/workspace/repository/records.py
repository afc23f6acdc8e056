"""A git state in the file store. A record is a tree like a snapshot's, so it is kept and collected in the same way."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Any

from ctxproxy.workspace.repository import packs
from ctxproxy.workspace.repository.commands import Git
from ctxproxy.workspace.repository.state import GitState
from ctxproxy.workspace.storage import manifest, objects
from ctxproxy.workspace.storage.store import FileStore

_MOST_SPARE_PACKS = 64
_MOST_SPARE_BYTES = 20_000_000
_MOST_LOST_BYTES = 200_000_000


@dataclass(frozen=True)
class Record:
    state: GitState = field(default_factory=GitState)
    made: dict[str, str] = field(default_factory=dict)
    """The commits that are new since the record before and were not fetched, each with its subject."""
    pushes: list[str] = field(default_factory=list)
    """As `read_pushes` gave them."""
    spare: list[str] = field(default_factory=list)
    """Packs of this state's recent objects, for when one command both drops and prunes them."""
    lost: list[str] = field(default_factory=list)
    """A pack of what the record before reached and this one does not."""
    foreign: list[str] = field(default_factory=list)
    """After an operation, its `GitMoves.foreign`."""


UNKNOWN = Record()
"""What comes before a workspace's first record. No commit counts as new after it."""


class Records:
    def __init__(self, store: FileStore) -> None:
        self._store = store
        self._value = lru_cache(maxsize=64)(self._load_value)

    def load(self, tree: str) -> Record:
        """Raises MissingData."""
        digests = {name.decode(): entry.digest for name, entry in self._store.children(tree).items()}
        state = GitState(**{each.name: self._value(digests[each.name]) for each in fields(GitState)})
        return Record(state, **self._value(digests["record"]))

    def save(self, state: GitState, previous: Record, may_store: packs.MayStore, foreign: Iterable[str] = ()) -> str:
        """Call it inside `store.uncollected()`, and record the tree that it gives before leaving that."""
        writer, rows = objects.Writer(self._store.db), {}
        record = _following(previous, state, writer, may_store) if state.top else Record()
        record = replace(record, foreign=list(foreign))
        # Each field is stored by itself, so that a commit does not store ten thousand tags again.
        values = {**vars(state), "record": {name: value for name, value in vars(record).items() if name != "state"}}
        for name, value in values.items():
            rows[name.encode()] = manifest.row("file", 0, writer.add("blobs", json.dumps(value).encode()))
        rows |= {digest.encode(): manifest.row("file", 0, digest) for digest in record.spare + record.lost}
        tree = writer.add("manifests", manifest.encode(rows))
        writer.flush()
        return tree

    def _load_value(self, digest: str) -> Any:
        return json.loads(self._store.read(digest))


def read_pushes(git: Git) -> list[str]:
    """Each push that a remote-tracking ref's log remembers, as "COMMIT REMOTE/BRANCH@{TIME}"."""
    return git.reflog("--remotes", "--grep-reflog=^update by push", "--date=unix", "--format=%H %gd")


def _following(previous: Record, state: GitState, writer: objects.Writer, may_store: packs.MayStore) -> Record:
    git, roots = Git(state.top), state.roots()
    is_first = previous.state.top != state.top
    earlier = {} if is_first else previous.state.roots()

    def stored(wanted: dict[str, str], but: list[str], most_bytes: int) -> list[str]:
        data = packs.pack(git, wanted, but, may_store, most_bytes)
        return [writer.add("blobs", data)] if data else []

    lost = stored(earlier, _with_tree(roots, state), _MOST_LOST_BYTES)
    if is_first or len(previous.spare) >= _MOST_SPARE_PACKS:
        spare = stored(roots, packs.old_history(git, state.commit), _MOST_SPARE_BYTES)
        # Where the branches are too much to copy, the stash and the index may not be.
        spare = spare or stored(roots, _with_tree(state.tips, state), _MOST_SPARE_BYTES)
    else:
        spare = previous.spare + stored(roots, _with_tree(earlier, previous.state), _MOST_SPARE_BYTES)
    if not is_first and state.refs == previous.state.refs and state.head == previous.state.head:
        return Record(state, {}, previous.pushes, spare, lost)
    pushes = read_pushes(git)
    made = {} if previous is UNKNOWN else _made(git, state, previous, set(pushes) - set(previous.pushes))
    return Record(state, made, pushes, spare, lost)


def _made(git: Git, state: GitState, previous: Record, pushes: set[str]) -> dict[str, str]:
    known = previous.state.tips
    described = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %s")
    lines = git.walk(state.tips - known, known, *described, "--not", "--remotes")
    lines += git.walk({push.split()[0] for push in pushes}, known, *described)
    return dict(line.partition(" ")[::2] for line in lines)


def _with_tree(roots: Iterable[str], state: GitState) -> list[str]:
    """git leaves out a commit's blobs only if its tree is named too."""
    return [*roots, *([f"{state.commit}^{{tree}}"] if state.commit else [])]
