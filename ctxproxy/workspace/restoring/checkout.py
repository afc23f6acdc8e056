"""Writing a whole tree into a new folder."""

import os
import time
from collections.abc import Collection, Container
from contextlib import suppress
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import git
from ctxproxy.workspace.confined import Confined
from ctxproxy.workspace.model import Entry, has_content, is_dir, is_skipped, join
from ctxproxy.workspace.snapshots.folder import Folder
from ctxproxy.workspace.storage import still_ignored
from ctxproxy.workspace.storage.store import FileStore


def checkout(store: FileStore, tree: str, into: Path, only: Container[bytes] | None = None) -> None:
    """`into` is absent, empty, or a fresh git worktree.

    In a worktree, `.git` stays, and so does git's copy of a file that the tree skipped, such as a large tracked one.
    """
    root = bytes(into)
    # An ignored file may be a stale build product, which must not look newer than its sources.
    earlier = time.time() - 60
    with store.uncollected():
        entries = {path: entry for path, entry in store.walk(tree) if only is None or path in only}
        for digest in dict.fromkeys(entry.digest for entry in entries.values() if has_content(entry)):
            store.read(digest)
        try:
            into.mkdir(parents=True, exist_ok=True)
            if os.listdir(root) and not git.is_linked_worktree(root):
                raise CtxproxyError(f"{into} is not empty. Choose a new folder.")
            _clear(root, b"", entries)
            # On a disk that ignores case, a link `A` would otherwise lead the files of a folder `a` outside.
            disk = Confined(os.path.realpath(root))
            for path, entry in entries.items():
                if is_dir(entry):
                    with suppress(FileExistsError):
                        disk.make_folder(path)
                elif has_content(entry):
                    disk.create(path, entry, store.read(entry.digest))
                    if entry.ignored:
                        os.utime(root + b"/" + path, (earlier, earlier), follow_symlinks=False)
            for path, entry in reversed(entries.items()):
                if is_dir(entry):
                    disk.set_folder_mode(path, entry.mode)
        except OSError as error:
            raise CtxproxyError(
                f"Cannot write the files into {into}: {error.strerror}. Check that its disk has space and is writable."
            ) from error


def ignore_too(folder: Folder, paths: Collection[bytes]) -> None:
    """Makes snapshots treat these paths as ignored, whatever the folder's own rules say."""
    still_ignored.add(folder.store.db, bytes(folder.root), set(paths) - folder.unshareable(paths))


def _clear(root: bytes, folder: bytes, entries: dict[bytes, Entry]) -> None:
    """Leaves only skipped paths, and folders that the tree has too. So no link remains above anything we write."""
    for found in list(os.scandir(root + b"/" + folder)):
        path = join(folder, found.name)
        if path == b".git" or is_skipped(entries.get(path)):
            continue
        if not found.is_dir(follow_symlinks=False):
            os.unlink(found.path)
            continue
        _clear(root, path, entries)
        if not is_dir(entries.get(path)):
            os.rmdir(found.path)
