"""Changing the index. Entries that need no change keep their cached times and their flags."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ctxproxy.workspace.disk import read_or_empty
from ctxproxy.workspace.repository.commands import Git, GitFailed, NotStarted
from ctxproxy.workspace.repository.moves import Move
from ctxproxy.workspace.repository.state import ABSENT, INTENT

_SCRATCH = "ctxproxy-restore"
_SKIP, _ASSUME = "--skip-worktree", "--assume-unchanged"


def read_entries(git: Git, staged: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The whole index, and the flags of the paths that have one."""
    entries: dict[str, str] = {}
    flags = {}
    for line in git.lines("ls-files", "-z", "--stage", "-v"):
        entry, _, path = line[2:].partition("\t")
        entries[path] = f"{entries[path]}\n{entry}" if path in entries else entry
        if line[0] in "Ssh":
            flags[path] = _ASSUME if line[0] == "h" else _SKIP
    return entries | {path: entry for path, entry in staged.items() if entry.endswith(INTENT)}, flags


def entries_of(git: Git, commit: str | None) -> dict[str, str]:
    """Those of an index with nothing staged on this commit."""
    entries = {}
    for line in git.lines("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ():
        described, _, path = line.partition("\t")
        mode, _, blob = described.split()
        entries[path] = f"{mode} {blob} 0"
    return entries


def plan_index(
    git: Git, staged_now: Mapping[str, str], entries: Mapping[str, str]
) -> tuple[list[Move], dict[str, str]]:
    """The moves and flags that give the index these entries."""
    present, flags = read_entries(git, staged_now)
    wanted = {path: entry for path, entry in entries.items() if entry != ABSENT}
    paths = sorted({path for path, _ in present.items() ^ wanted.items()})
    if git.attempt("config", "--bool", "core.sparseCheckout").stdout == b"true\n":
        # A file in a folder that a sparse checkout leaves out would show as deleted.
        checked_out = {"", *(os.path.dirname(path) for path in present if flags.get(path) != _SKIP)}
        flags |= {path: _SKIP for path in paths if path not in present and os.path.dirname(path) not in checked_out}
    moves = [Move(path, present.get(path), wanted.get(path)) for path in paths]
    return moves, {path: flags[path] for path in paths if path in flags}


@contextmanager
def locked(git: Git, holder: str) -> Iterator[Path]:
    """Holds git's own lock on the index, and gives a scratch folder beside it.

    The lock names its holder, so one that the same holder left behind when it was killed is taken over.
    """
    lock, scratch, mark = git.own_dir / "index.lock", git.own_dir / _SCRATCH, os.fsencode(f"ctxproxy {holder}")
    if read_or_empty(bytes(lock)) == mark:
        lock.unlink()
    try:
        file = lock.open("xb", buffering=0)
    except FileExistsError:
        raise NotStarted(f"{lock} exists, so another git command seems to be running") from None
    except OSError as error:
        raise NotStarted(f"{lock}: {error.strerror}") from error
    try:
        with file:
            file.write(mark)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield scratch
    except OSError as error:
        raise GitFailed(f"{error.filename or git.own_dir}: {error.strerror}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.unlink(missing_ok=True)


def write_index(git: Git, scratch: Path, moves: Sequence[Move], flags: Mapping[str, str]) -> None:
    """All at once: git edits a copy, which then replaces the index."""
    real, copy = git.own_dir / "index", scratch / "index"
    if real.exists():
        # With its time, by which git knows which entries' cached times it can trust.
        shutil.copy2(real, copy)
    editing = git.using(GIT_INDEX_FILE=str(copy))
    no_object = "0" * len((moves[0].before or moves[0].after or "").split()[1])
    lines = [f"0 {no_object}\t{move.name}" for move in moves]
    intended = {move.name: move.after for move in moves if move.after and move.after.endswith(INTENT)}
    for move in moves:
        lines += [f"{entry}\t{move.name}" for entry in (move.after or "").splitlines() if move.name not in intended]
    editing.run("update-index", "-z", "--index-info", stdin=_fields(lines))
    if intended:
        _add_intents(editing, scratch / "files", intended)
    merged = [move.name for move in moves if move.after and move.after.endswith(" 0")]
    for flag in set(flags.values()):
        editing.run("update-index", flag, "-z", "--stdin", stdin=_fields([p for p in merged if flags.get(p) == flag]))
    copy.replace(real)


def _add_intents(git: Git, folder: Path, entries: Mapping[str, str]) -> None:
    """Only `git add -N` makes such entries, and only for files that exist, so it is shown stand-ins."""
    for path, entry in entries.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.startswith("120000"):
            file.symlink_to("link")
        else:
            file.touch(int(entry[3:6], 8))
    elsewhere = Git(str(folder), git.env).using(
        GIT_DIR=str(git.own_dir), GIT_WORK_TREE=str(folder), GIT_LITERAL_PATHSPECS="1"
    )
    elsewhere.run("add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=_fields(list(entries)))


def _fields(texts: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{text}\0" for text in texts))
