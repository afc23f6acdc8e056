"""Moving the repository, and moving it back after a failure or a kill. No hook runs."""

from collections.abc import Sequence
from contextlib import suppress
from os import fsencode
from pathlib import Path

from ctxproxy.workspace.repository import index, packs
from ctxproxy.workspace.repository.commands import Git, NotStarted
from ctxproxy.workspace.repository.moves import GitMoves, Move
from ctxproxy.workspace.repository.reading import is_progress_ref, read_refs, read_staged
from ctxproxy.workspace.repository.state import BRANCHES, HEAD, STASH, GitState, is_branch, objects_named
from ctxproxy.workspace.storage.store import FileStore


def apply(moves: GitMoves, store: FileStore, holder: str) -> None:
    """Raises NotStarted unless all is as the plan saw it. After any other failure, call `take_back`."""
    git = Git(moves.top)
    # The index's lock also keeps out a commit, checkout or merge for as long as this takes.
    with index.locked(git, holder) as scratch:
        state = read_refs(git)
        due = _still_due(git, state, moves)
        is_as_planned = (due.refs, due.index, due.progress) == (moves.refs, moves.index, moves.progress)
        if not is_as_planned or state.commit != moves.commits[0] or moves.stash[0] not in (state.stash, moves.stash[1]):
            raise NotStarted("it has changed since the plan was made")
        _provide_objects(git, store, moves)
        _move(git, scratch, due, f"ctxproxy: {moves.reason}")
        _set_upstreams(git, moves.refs, moves.upstreams)


def take_back(moves: GitMoves, store: FileStore, holder: str) -> None:
    """However far `apply` got. Whatever someone has changed since stays as it is."""
    git, back = Git(moves.top), moves.reversed()
    if not (git.own_dir / HEAD).exists():
        return
    with index.locked(git, holder) as scratch:
        state = read_refs(git)
        due = _still_due(git, state, back)
        if state.commit and state.commit not in {*moves.commits, *(side for move in moves.refs for side in move[1:])}:
            # Someone has committed since, and the index goes with their commit.
            due.index, due.progress = [], []
        _provide_objects(git, store, due)
        _move(git, scratch, due, "ctxproxy: take back an unfinished restore")
        refs = read_refs(git).refs
        _set_upstreams(git, [move for move in back.refs if refs.get(move.name) == move.after], moves.upstreams)


def _still_due(git: Git, state: GitState, moves: GitMoves) -> GitMoves:
    """Those moves whose starting value is the present one."""
    values = {**state.refs, HEAD: state.head}
    entries = index.read_entries(git, read_staged(git, state.commit))[0] if moves.index else {}
    before, after = moves.stash
    stash = state.stash if before == after else after + [e for e in state.stash if e not in before and e not in after]
    return GitMoves(
        moves.top,
        refs=[move for move in moves.refs if values.get(move.name) == move.before],
        stash=(state.stash, stash),
        index=[move for move in moves.index if entries.get(move.name) == move.before],
        flags=moves.flags,
        progress=[move for move in moves.progress if state.progress.get(move.name) == move.before],
        packs=moves.packs,
    )


def _provide_objects(git: Git, store: FileStore, moves: GitMoves) -> None:
    # Not every id in a message or a patch names an object, so those that are missing are passed over.
    roots = {*moves.roots(), *objects_named(move.after or "" for move in moves.progress)}
    if moves.packs and not packs.is_whole(git, roots):
        packs.bring_back(git, store, moves.packs, roots)


def _move(git: Git, scratch: Path, moves: GitMoves, message: str) -> None:
    refs = [move for move in moves.refs if move.name != HEAD]
    # Deletions go first: git cannot swap `topic` for `topic/one` in one transaction.
    _update_refs(git, [move for move in refs if move.after is None], message)
    _update_refs(git, [move for move in refs if move.after], message)
    for move in moves.refs:
        if move.name == HEAD:
            _move_head(git, move, message)
    _set_stash(git, *moves.stash)
    if moves.index:
        index.write_index(git, scratch, moves.index, moves.flags)
    _update_refs(git, [move for move in moves.progress if is_progress_ref(move.name)], message)
    _write_progress(git.own_dir, scratch, [move for move in moves.progress if not is_progress_ref(move.name)])


def _update_refs(git: Git, moves: Sequence[Move], message: str) -> None:
    lines = [
        f"delete {name} {before}"
        if not after
        else f"update {name} {after} {before}"
        if before
        else f"create {name} {after}"
        for name, before, after in moves
    ]
    if lines:
        # Without the last line git does nothing, so input that a kill cut short is harmless.
        git.run("update-ref", "--no-deref", "-m", message, "--stdin", stdin=["start", *lines, "commit"])


def _move_head(git: Git, move: Move, message: str) -> None:
    assert move.before and move.after
    if is_branch(move.before) or is_branch(move.after):
        # `git status` and `git switch -` look for these words in the reflog.
        old, new = (side.removeprefix(BRANCHES) for side in (move.before, move.after))
        message = f"checkout: moving from {old} to {new} ({message})"
    if is_branch(move.after):
        git.run("symbolic-ref", "-m", message, HEAD, move.after)
    else:
        git.run(
            "update-ref", "--no-deref", "-m", message, HEAD, move.after, *[move.before] * (not is_branch(move.before))
        )


def _set_upstreams(git: Git, moves: Sequence[Move], upstreams: dict[str, list[str]]) -> None:
    for move in moves:
        for setting, value in zip(("remote", "merge"), upstreams.get(move.name, ()), strict=False):
            key = f"branch.{move.name.removeprefix(BRANCHES)}.{setting}"
            if move.after:
                git.run("config", "--local", "--replace-all", "--", key, value)
            else:
                # It fails if the setting is in another file than the repository's, where it may stay.
                git.attempt("config", "--local", "--unset-all", key)


def _set_stash(git: Git, present: Sequence[str], wanted: Sequence[str]) -> None:
    """git can drop any entry, but adds only at the top."""
    if wanted and not present:
        # `git reflog expire` empties the stash but leaves its ref, and git logs no move to the same commit.
        git.run("update-ref", "-d", STASH)
    kept = 0
    for at, entry in enumerate(present):
        if wanted[kept : kept + 1] == [entry]:
            kept += 1
        else:
            git.run("stash", "drop", "-q", f"stash@{{{len(present) - 1 - at}}}")
    for entry in wanted[kept:]:
        commit, seconds, zone, message = entry.split(" ", 3)
        dated = git.using(GIT_COMMITTER_DATE=f"@{seconds} {zone}")
        dated.run("update-ref", "--create-reflog", "-m", message or "stash", STASH, commit)


def _write_progress(own_dir: Path, scratch: Path, moves: Sequence[Move]) -> None:
    for name, _, content in moves:
        if content is None:
            (own_dir / name).unlink()
        else:
            (own_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "file").write_bytes(fsencode(content))
            (scratch / "file").replace(own_dir / name)
    # git takes even an empty `rebase-merge` for a rebase.
    for folder in {(own_dir / move.name).parent for move in moves} - {own_dir}:
        with suppress(OSError):
            folder.rmdir()
