"""Making git say in a fork what it says in the original. No hook or filter runs."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from ctxproxy.workspace import git
from ctxproxy.workspace.git_runner import git_output

_STATE_FILES = ("index", "sharedindex.*", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def copy_index(source: Path, folder: Path) -> None:
    """For a fork of the present: what is staged, and what a sparse checkout leaves out."""
    old, new = (Path(os.fsdecode(git.git_dir(bytes(each)))) for each in (source, folder))
    for pattern in _STATE_FILES:
        for file in old.glob(pattern):
            shutil.copy2(file, new / file.name)


def copy_index_flags(source: Path, folder: Path) -> None:
    """For a fork of the past, whose index is that of its commit."""
    flags, own = index_flags(source), index_flags(folder)
    is_sparse = git_output(source, "config", "--bool", "core.sparseCheckout") == b"true\n"
    skipped = [
        path
        for path in own
        if flags.get(path) in (b"S", b"s") or (is_sparse and path not in flags and _is_in_no_folder(folder, path))
    ]
    _set_flag(folder, "--skip-worktree", skipped)
    _set_flag(folder, "--assume-unchanged", [path for path in own if flags.get(path, b"").islower()])


def index_flags(folder: Path) -> dict[bytes, bytes]:
    """By tracked path, git's letter: H for an ordinary file, S for skip-worktree, lower case for assume-unchanged."""
    listing = git_output(folder, "ls-files", "-v", "-z") if (folder / ".git").exists() else None
    return {line[2:]: line[:1] for line in (listing or b"").split(b"\0") if line}


def hide_link(folder: Path, path: bytes, old_text: bytes) -> None:
    """A tracked link that was pointed at the fork is no change, and must not get into a commit."""
    if git_output(folder, "cat-file", "blob", f":0:{os.fsdecode(path)}") == old_text:
        _set_flag(folder, "--assume-unchanged", [path])


def detach_from_original(git_dir: Path) -> None:
    """A submodule's settings name the folder that it was checked out in."""
    for file in (git_dir / "config", git_dir / "config.worktree"):
        if file.exists():
            git_output(Path("/"), "config", "--file", str(file), "--unset-all", "core.worktree")


def reset_submodule(folder: Path) -> None:
    """To the commit that the repository around it records, if there is one. Its files stay."""
    outer = git.top_level(folder.parent)
    recorded = outer and git_output(outer, "rev-parse", "-q", "--verify", f":0:{folder.relative_to(outer)}")
    if not recorded or recorded == git_output(folder, "rev-parse", "HEAD"):
        return
    if git_output(folder, "read-tree", recorded.decode().strip()) is not None:
        git_output(folder, "update-ref", "--no-deref", "HEAD", recorded.decode().strip())


def _is_in_no_folder(folder: Path, path: bytes) -> bool:
    return not (folder / os.fsdecode(path)).parent.exists()


def _set_flag(folder: Path, flag: str, paths: Collection[bytes]) -> None:
    if paths:
        git_output(folder, "update-index", flag, "-z", "--stdin", stdin=b"\0".join(paths) + b"\0")
