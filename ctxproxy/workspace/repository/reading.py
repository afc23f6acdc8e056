"""Reading the git state. While nothing changes, that costs a few `stat` calls. Nothing is written in the repository."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ctxproxy.workspace.disk import Stamp, read_or_empty, stamp_of
from ctxproxy.workspace.git import too_broad, top_level
from ctxproxy.workspace.repository.commands import Git, GitFailed
from ctxproxy.workspace.repository.state import ABSENT, BRANCHES, INTENT, STASH, TAGS, GitState

_PROGRESS_FILES = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "rebase-merge", "rebase-apply", "sequencer"),
    *("BISECT_START", "BISECT_LOG", "BISECT_NAMES", "BISECT_TERMS", "BISECT_FIRST_PARENT"),
)
# A reftable repository does not keep these in files, so they are read and written as refs.
_PSEUDO_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH", "BISECT_HEAD")
_PROGRESS_REFS = ("refs/bisect/", "refs/rewritten/")
_REF_FORMAT = "%(refname) %(objectname) %(symref) %(upstream:remoteref) %(upstream:remotename)"
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
_SECOND = 10**9
_CLOCK_TICK = 20_000_000
_ATTEMPTS = 3


class Reader:
    """Remembers the last state of the repository around one workspace."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._state: GitState | None = GitState()
        self._top: Path | None = None
        self._refs, self._index = _Stamps(()), _Stamps(())

    @property
    def has_news(self) -> bool:
        """Whether git has written one of its files since the last reading."""
        return self._refs.differ() or self._index.differ()

    def read(self) -> GitState | None:
        """None if git is missing, refuses the repository or finds it damaged."""
        top = top_level(self._root)
        if top is None or too_broad(top):
            self._state, self._top, self._refs, self._index = GitState(), None, _Stamps(()), _Stamps(())
            return self._state
        git = Git(str(top))
        refs_hold, index_holds = top == self._top and self._refs.hold(), self._index.hold()
        for _ in range(_ATTEMPTS):
            if refs_hold and index_holds:
                break
            if not refs_hold:
                self._refs = _Stamps(_files_of_refs(git))
            self._top, self._index = top, _Stamps([git.own_dir / "index"])
            try:
                state = self._state if refs_hold and self._state else read_refs(git)
                self._state = replace(state, staged=read_staged(git, state.commit))
            except GitFailed:
                self._state = None
            # A git command may have been half way through its work.
            refs_hold, index_holds = not self._refs.differ(), not self._index.differ()
        return self._state


class _Stamps:
    def __init__(self, paths: Iterable[Path]) -> None:
        now = time.time_ns()
        self._stamps = {path: _stamp(path) for path in map(bytes, paths)}
        # A file can change twice within one tick of its disk's clock. Some disks keep only every other second.
        times = [stamp[4] for stamp in self._stamps.values() if stamp]
        self._are_settled = all(now - each > (_CLOCK_TICK if each % _SECOND else 2 * _SECOND) for each in times)

    def differ(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def hold(self) -> bool:
        return self._are_settled and not self.differ()


def read_refs(git: Git) -> GitState:
    """All but the index."""
    branches, tags, stash = {}, {}, []
    upstreams: dict[str, list[str]] = {}
    progress = _progress_files(git.own_dir)
    for line in git.lines("for-each-ref", f"--format={_REF_FORMAT}", BRANCHES, TAGS, STASH, *_PROGRESS_REFS):
        name, value, alias_of, merge, remote = line.split(" ", 4)
        if alias_of:
            continue
        if name.startswith(BRANCHES):
            branches[name] = value
            upstreams |= {name: [remote, merge]} if remote and merge else {}
        elif name.startswith(TAGS):
            tags[name] = value
        elif name == STASH:
            stash = _read_stash(git)
        else:
            progress[name] = value
    commit, *values = git.lines("cat-file", "--batch-check=%(objectname)", stdin=["HEAD", *_PSEUDO_REFS])
    progress |= {name: value for name, value in zip(_PSEUDO_REFS, values, strict=True) if " " not in value}
    head = os.fsdecode(git.attempt("symbolic-ref", "-q", "HEAD").stdout).removesuffix("\n") or commit
    if " " in head or (head.startswith("refs/") and not head.startswith(BRANCHES)):
        raise GitFailed("HEAD names neither a branch nor a commit")
    return GitState(git.top, head, branches, tags, upstreams, stash, {}, progress)


def read_staged(git: Git, commit: str | None) -> dict[str, str]:
    """As a difference from the commit, which git finds without looking at folders in which nothing is staged."""
    base = commit or git.lines("hash-object", "-t", "tree", "--stdin")[0]
    staged = _index_difference(git, base, "--ita-visible-in-index")
    if empty := [path for path, entry in staged.items() if any(blob in entry for blob in _EMPTY_BLOBS)]:
        real = _index_difference(git, base, "--ita-invisible-in-index")
        staged |= {path: staged[path][:-1] + INTENT for path in empty if real.get(path) != staged[path]}
    if "" in staged.values():
        for line in git.lines("ls-files", "-z", "--unmerged"):
            entry, _, path = line.partition("\t")
            staged[path] = f"{staged.get(path, '')}\n{entry}".lstrip()
    return staged


def is_progress_ref(name: str) -> bool:
    return name in _PSEUDO_REFS or name.startswith(_PROGRESS_REFS)


def folder_of(workspace: Path, part: str) -> Path:
    """Where git keeps the file of that name: HEAD, the index, or a ref that is not packed."""
    git = Git(str(top_level(workspace) or workspace))
    return git.shared_dir if part.startswith("refs/") else git.own_dir


def _index_difference(git: Git, base: str, option: str) -> dict[str, str]:
    """An unmerged path has an empty value."""
    fields = git.lines("diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none", option, base, "--")
    found = {}
    for described, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = described.split()
        found[path] = {"U": "", "D": ABSENT}.get(status, f"{mode} {blob} 0")
    return found


def _read_stash(git: Git) -> list[str]:
    lines = git.reflog("--date=raw", "--format=%H %gd %gs", STASH)
    # "COMMIT stash@{TIME ZONE} MESSAGE"
    return [f"{line.split()[0]} {line.partition('@{')[2].replace('}', '', 1)}" for line in reversed(lines)]


def _progress_files(own_dir: Path) -> dict[str, str]:
    paths = (path for name in _PROGRESS_FILES for path in _with_all_below(own_dir / name) if path.is_file())
    return {str(path.relative_to(own_dir)): os.fsdecode(read_or_empty(bytes(path))) for path in paths}


def _files_of_refs(git: Git) -> list[Path]:
    """git replaces a ref by renaming a file, which changes its folder's time, so folders stand for their refs."""
    own, shared = git.own_dir, git.shared_dir
    files = [own / name for name in ("HEAD", "reftable", *_PSEUDO_REFS, *_PROGRESS_REFS)]
    files += [shared / name for name in ("packed-refs", "reftable", "config", "refs", f"logs/{STASH}")]
    files += [path for name in _PROGRESS_FILES for path in _with_all_below(own / name)]
    return files + [Path(folder) for kind in (BRANCHES, TAGS) for folder, _, _ in os.walk(shared / kind)]


def _with_all_below(path: Path) -> list[Path]:
    return [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in names)]


def _stamp(path: bytes) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None
