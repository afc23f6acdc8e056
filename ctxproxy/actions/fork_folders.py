"""A fork's folder: a git worktree where there is a repository, else a plain folder."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ctxproxy.errors import CtxproxyError

_GIT_SECONDS = 120


def create(workspace: Path, folder: Path, git_head: str | None) -> bool:
    """Makes it, with no files yet. True if it is a worktree."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CtxproxyError(f"{folder} exists and is not empty. Name another folder with --dir.")
    folder.mkdir(parents=True, exist_ok=True)
    commit = (git_head or "").rpartition(" ")[2]
    if (
        not (workspace / ".git").exists()
        or not commit
        or _git(workspace, "cat-file", "-e", f"{commit}^{{commit}}") is None
    ):
        return False
    # No checkout: that would run the user's hooks and filters, and the snapshot has the exact bytes.
    if _git(workspace, "worktree", "add", "--detach", "--no-checkout", str(folder), commit) is None:
        raise CtxproxyError(f"git could not add a worktree at {folder}. `git worktree prune` clears stale ones.")
    _git(folder, "read-tree", "HEAD")
    return True


def copy_ignored(workspace: Path, folder: Path, patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if pattern.startswith("/") or ".." in Path(pattern).parts:
            raise CtxproxyError(
                f"The setting fork_copy names {pattern}, which is outside the workspace. Use a relative path."
            )
        for source in workspace.glob(pattern):
            copy = folder / source.relative_to(workspace)
            if not os.path.lexists(copy) and copy.parent.resolve().is_relative_to(folder):
                copy.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir() and not source.is_symlink():
                    shutil.copytree(source, copy, symlinks=True)
                else:
                    shutil.copy2(source, copy, follow_symlinks=False)


def remove(folder: Path) -> None:
    common = (
        _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir") if (folder / ".git").is_file() else None
    )
    if common:
        _git(Path(os.fsdecode(common.strip())), "worktree", "remove", "--force", "--force", str(folder))
    if folder.exists():
        shutil.rmtree(folder)


def commits_remark(folder: Path, began_at: str | None, is_at: str | None) -> str | None:
    """Where the commits that were made in a fork remain, if there are any."""
    if not is_at or (began_at or "").rpartition(" ")[2] == is_at.rpartition(" ")[2]:
        return None
    commit = is_at.rpartition(" ")[2][:10]
    branch = (_git(folder, "symbolic-ref", "--short", "-q", "HEAD") or b"").decode(errors="replace").strip()
    where = (
        f"on the branch {branch}" if branch else f"in its worktree, at {commit}. `git branch NAME {commit}` keeps them"
    )
    return f"The fork's changes arrive uncommitted. The commits made in it remain {where}."


def commit_state(folder: Path) -> tuple[bool, set[bytes] | None]:
    """Whether a branch or tag holds the folder's commit, and the paths that differ from it. None outside git."""
    if not (folder / ".git").exists():
        return False, None
    refs = _git(folder, "for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads", "refs/remotes", "refs/tags")
    status = _git(folder, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    if status is None:
        return False, None
    # A repository made inside the fork goes with the folder.
    return bool(refs) and (folder / ".git").is_file(), {entry[3:] for entry in status.split(b"\0") if entry}


def _git(folder: Path, *arguments: str) -> bytes | None:
    """Its output, or None if it failed."""
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-C", str(folder), "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None
