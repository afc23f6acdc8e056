"""Carrying out a plan: all of it together with the caller's own record, or none of it."""

import errno
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import sqlite_files
from ctxproxy.workspace.model import (
    Change,
    FolderChanged,
    MissingData,
    display,
    has_content,
    is_dir,
    is_ignored,
    is_skipped,
    parents,
    split,
)
from ctxproxy.workspace.repository import applying
from ctxproxy.workspace.repository.commands import GitFailed, NotStarted
from ctxproxy.workspace.repository.moves import GitMoves
from ctxproxy.workspace.restoring.open_files import in_use
from ctxproxy.workspace.restoring.swap import Swap, changed_since_plan
from ctxproxy.workspace.snapshots.folder import Folder
from ctxproxy.workspace.storage import journal, objects
from ctxproxy.workspace.storage.store import FileStore

_RACES = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EEXIST, errno.ENOTEMPTY)
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def restore(
    folder: Folder,
    edits: Sequence[Change],
    *,
    tag: str,
    commit: Callable[[str], None],
    on_kept: Callable[[bytes], None] = lambda path: None,
    git: GitMoves | None = None,
) -> str:
    """Applies the edits, then calls `commit` with the tree that results. If either fails, the files are taken back.

    An ignored file that has changed since the plan stays as it is, and `on_kept` is told. After a kill, `recover` asks
    by `tag` whether `commit` had happened. The repository moves, and is taken back, together with the files.
    """
    while True:
        try:
            return _restore(folder, edits, tag, commit, git)
        except FolderChanged as error:
            ignored = {edit.path for edit in edits if is_ignored(edit.before, edit.after)}
            if not error.paths or not ignored.issuperset(error.paths):
                raise
            edits = _without(edits, error.paths)
            for path in error.paths:
                on_kept(path)


def _without(edits: Sequence[Change], paths: Sequence[bytes]) -> list[Change]:
    """Also drops the edits of their sidecars, of their only copies, and of the folders that these need."""
    staying = {each for path in paths for each in sqlite_files.family_of(path)}
    stranded = {edit.after.digest for edit in edits if edit.path in staying and has_content(edit.after)}
    copies = [edit.path for edit in edits if not edit.after and edit.before and edit.before.digest in stranded]
    staying.update(each for path in copies for each in sqlite_files.family_of(path))
    staying.update([edit.source for edit in edits if edit.source and edit.path in staying])
    needed = {folder for path in staying for folder in parents(path)}
    return [edit for edit in edits if edit.path not in staying and (edit.path not in needed or is_dir(edit.after))]


def _restore(
    folder: Folder, edits: Sequence[Change], tag: str, commit: Callable[[str], None], git: GitMoves | None
) -> str:
    store, root = folder.store, bytes(folder.root)
    edits = [edit for edit in edits if edit.before != edit.after]
    _check_edits(edits)
    with folder.locked(), store.uncollected():
        if journal.is_open(store.db, root):
            raise CtxproxyError(f"An earlier restore in {folder.root} is unfinished. Run the command again.")
        _verify(folder, edits)
        if any(split(edit.path)[1] == b".gitignore" for edit in edits):
            folder.keep_ignoring()
        swap = Swap(root, journal.begin(store.db, root, tag, edits, git).token, edits)
        try:
            if git:
                applying.apply(git, store, str(folder.root))
            swap.apply(store.read)
            tree = folder.snapshot()
        except BaseException as error:
            failure = _explain(error, swap.at) if isinstance(error, OSError) else None
            _take_back(folder, swap, None if isinstance(error, NotStarted) else git)
            if isinstance(error, GitFailed):
                failure = CtxproxyError(
                    f"Nothing was changed, since the repository cannot be moved: {str(error).rstrip('.')}. Run the"
                    " command again once that is settled, or add --keep-git."
                )
            if failure:
                raise failure from error
            raise
        try:
            commit(tree)
        except Exception:
            # Not on an interrupt, which may have come after the commit: `recover` finds out.
            _take_back(folder, swap, git)
            raise
        # The restore stands. If tidying up fails, the journal stays and `recover` does it.
        with suppress(OSError, CtxproxyError):
            swap.finish()
            journal.end(store.db, root)
        return tree


def recover(folder: Folder, committed: Callable[[str], bool]) -> str | None:
    """Settles a restore that was killed, and says what was done."""
    db, root = folder.store.db, bytes(folder.root)
    # A folder that is away, as on a disk that is not mounted, may come back with its files still aside.
    if not journal.is_open(db, root) or not folder.root.is_dir():
        return None
    with folder.locked():
        # Gone by now if its restore was merely still running.
        record = journal.load(db, root)
        if record is None:
            return None
        swap = Swap(root, record.token, record.edits)
        if committed(record.tag):
            try:
                kept = swap.finish()
            except OSError as error:
                raise _stuck(folder, swap, error) from error
            journal.end(db, root)
            more = f" What was written to the old files since is in {', '.join(map(display, kept))}." if kept else ""
            return f"An interrupted restore in {folder.root} has been finished.{more}"
        displaced = _take_back(folder, swap, record.git)
    sentence = f"An interrupted restore in {folder.root} has been taken back"
    if not displaced:
        return f"{sentence}; the files are as they were before it."
    return (
        f"{sentence}. Files changed since then were kept; their old content is in {', '.join(map(display, displaced))}."
    )


def needs_recovery(store: FileStore) -> list[Path]:
    return [Path(os.fsdecode(root)) for root in journal.roots(store.db)]


def _check_edits(edits: list[Change]) -> None:
    seen = set()
    for edit in edits:
        # A nested `.git` may be moved back whole, with its folder.
        paths = [path.removesuffix(b"/.git") for path in (edit.path, edit.source)] if edit.source else [edit.path]
        outside = any(b"\0" in path or not {b"", b".", b"..", b".git"}.isdisjoint(path.split(b"/")) for path in paths)
        if outside or edit.path in seen or is_skipped(edit.before) or is_skipped(edit.after) != bool(edit.source):
            raise CtxproxyError(f"{display(edit.path)} is not a captured path that can be restored. Make a new plan.")
        seen.add(edit.path)


def _verify(folder: Folder, edits: list[Change]) -> None:
    """Proves that the store holds both sides of every edit, and that the disk holds the first."""
    store = folder.store
    for digest in dict.fromkeys(edit.after.digest for edit in edits if has_content(edit.after)):
        store.read(digest)
    swap, writer = Swap(bytes(folder.root), "", edits), objects.Writer(store.db)
    stale = []
    for edit in edits:
        try:
            matches, data = swap.look(edit.path, edit.before)
        except OSError as error:
            raise _explain(error, edit.path) from error
        if not matches:
            stale.append(edit.path)
        elif has_content(edit.before):
            try:
                store.read(edit.before.digest)
            except MissingData:
                writer.add("blobs", data)
    writer.flush()
    if stale:
        folder.invalidate(stale)
        raise changed_since_plan(*stale)
    if opened := in_use(bytes(folder.root), edits):
        raise changed_since_plan(*sorted(opened))


def _take_back(folder: Folder, swap: Swap, git: GitMoves | None) -> list[bytes]:
    try:
        displaced = swap.take_back()
        if git:
            applying.take_back(git, folder.store, str(folder.root))
    except GitFailed as error:
        raise CtxproxyError(
            f"A restore in {folder.root} is stuck half way in the repository: {str(error).rstrip('.')}. Nothing is"
            " lost. Fix that, and the next ctxproxy command settles it."
        ) from error
    except OSError as error:
        raise _stuck(folder, swap, error) from error
    journal.end(folder.store.db, bytes(folder.root))
    return displaced


def _explain(error: OSError, path: bytes) -> CtxproxyError:
    if error.errno in _RACES:
        return changed_since_plan(path)
    advice = "Free some space" if error.errno in _NO_SPACE else "Make it and its folder writable"
    return CtxproxyError(
        f"Cannot restore {display(path)}: {error.strerror}. The files are as they were. {advice}, then run the command "
        "again."
    )


def _stuck(folder: Folder, swap: Swap, error: OSError) -> CtxproxyError:
    return CtxproxyError(
        f"A restore in {folder.root} is stuck half way at {display(swap.at)}: {error.strerror}. Nothing is lost. Fix "
        "that, and the next ctxproxy command settles it."
    )
