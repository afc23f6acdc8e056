"""What a snapshot records of the repository, and how two such records differ.

Names, paths and file content are `os.fsdecode` strings, so any bytes survive.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxproxy.workspace.model import display

HEAD, STASH, INDEX, PROGRESS = "HEAD", "refs/stash", "index", "progress"
"""With each branch and tag, by its full name, these are the parts of a state."""
BRANCHES, TAGS = "refs/heads/", "refs/tags/"
ABSENT = "absent"
"""In place of a path's index entries: it has none."""
INTENT = "intent"
"""In place of an entry's stage: it comes from `git add -N`."""

_UNFINISHED = {
    "rebase-merge/": "a rebase",
    "rebase-apply/": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer/": "a cherry-pick",
    "BISECT_START": "a bisect",
}
_OBJECT_ID = re.compile(r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")


class GitChange(NamedTuple):
    part: str
    item: str
    """The path in the index, or the entry of the stash. The other parts have one value each."""
    before: str | None
    after: str | None


@dataclass(frozen=True)
class GitState:
    top: str = ""
    """The repository's top folder. Empty where there is none."""
    head: str = ""
    """A branch's full name, or a commit if HEAD is detached."""
    branches: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    upstreams: Mapping[str, list[str]] = field(default_factory=dict)
    """By branch, its `remote` and `merge` settings, which git deletes with the branch."""
    stash: list[str] = field(default_factory=list)
    """Oldest first, each as "COMMIT TIME ZONE MESSAGE"."""
    staged: Mapping[str, str] = field(default_factory=dict)
    """The paths at which the index differs from HEAD's commit, each with a line "MODE BLOB STAGE" for each entry."""
    progress: Mapping[str, str] = field(default_factory=dict)
    """The files and refs in which git keeps an unfinished merge, rebase, cherry-pick, revert or bisect."""

    @property
    def refs(self) -> dict[str, str]:
        return {**self.branches, **self.tags}

    @property
    def commit(self) -> str | None:
        """HEAD's. None before the first."""
        return self.branches.get(self.head) if is_branch(self.head) else self.head or None

    @property
    def described(self) -> str:
        """In the words of `git_head`."""
        name = display(os.fsencode(self.head)).removeprefix(BRANCHES) if is_branch(self.head) else HEAD
        return f"{name} {self.commit or ''}".strip()

    @property
    def tips(self) -> set[str]:
        """What HEAD, the branches and the tags point at."""
        return {*self.branches.values(), *self.tags.values(), *filter(None, [self.commit])}

    @property
    def unfinished(self) -> str | None:
        """Such as "a merge"."""
        return next(
            (what for start, what in _UNFINISHED.items() for name in self.progress if name.startswith(start)), None
        )

    def roots(self) -> dict[str, str]:
        """The objects from which all that this state needs can be reached, with the path of each staged blob."""
        named = objects_named(self.progress.values())
        blobs = {blob: path for path, entries in self.staged.items() for blob in blobs_in(entries)}
        return dict.fromkeys([*self.tips, *map(stash_commit, self.stash), *named], "") | blobs


def changes_between(before: GitState, after: GitState) -> list[GitChange]:
    if before.top != after.top:
        # A new repository began empty. Of one that is gone, nothing can be moved.
        before = GitState(head=after.head)
    changes = [GitChange(HEAD, "", before.head, after.head)] if before.head != after.head else []
    for old, new in ((before.branches, after.branches), (before.tags, after.tags)):
        changes += [GitChange(name, "", *values) for name, *values in _differences(old, new)]
    old, new = ({entry: entry for entry in state.stash} for state in (before, after))
    changes += [GitChange(STASH, *each) for each in _differences(old, new)]
    changes += [GitChange(INDEX, *each) for each in _differences(before.staged, after.staged)]
    if before.progress != after.progress:
        changes.append(GitChange(PROGRESS, "", progress_value(before), progress_value(after)))
    return changes


def progress_value(state: GitState) -> str:
    """These files make sense only together, so they change as one value."""
    return json.dumps(state.progress, sort_keys=True)


def is_branch(name: str | None) -> bool:
    return bool(name and name.startswith(BRANCHES))


def is_ref(part: str) -> bool:
    return part.startswith((BRANCHES, TAGS))


def stash_commit(entry: str) -> str:
    return entry.partition(" ")[0]


def blobs_in(entries: str) -> list[str]:
    """Not a submodule's commit, which lies in another repository, nor the stand-in of `git add -N`."""
    fields = (line.split() for line in entries.splitlines() if line != ABSENT)
    return [blob for mode, blob, stage in fields if mode != "160000" and stage != INTENT]


def objects_named(texts: Iterable[str]) -> list[str]:
    return _OBJECT_ID.findall("\n".join(texts))


def is_unmerged(entries: str) -> bool:
    return entries.endswith((" 1", " 2", " 3"))


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, str | None, str | None]]:
    for name in () if old is new else sorted({name for name, _ in old.items() ^ new.items()}):
        yield name, old.get(name), new.get(name)
