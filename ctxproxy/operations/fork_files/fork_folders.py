"""A fork's folder: a git worktree where there is a repository, else a plain folder."""

import os
import shutil
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.git_runner import git_output


def require_usable(workspace: Path, folder: Path) -> None:
    if folder.is_relative_to(workspace) and not (workspace / ".git").exists():
        raise CtxproxyError(
            f"{folder} is inside the workspace, whose rewinds would then reach it. Name a folder outside."
        )
    _require_empty(folder)


def _require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CtxproxyError(f"{folder} exists and is not empty. Name another folder with --dir.")


def create(workspace: Path, folder: Path, git_head: str | None) -> bool:
    """Makes it, with no files yet. True if it is a worktree."""
    _require_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    commit = (git_head or "").rpartition(" ")[2]
    if (
        not (workspace / ".git").exists()
        or not commit
        or git_output(workspace, "cat-file", "-e", f"{commit}^{{commit}}") is None
    ):
        return False
    # No checkout: that would run the user's hooks and filters, and the snapshot has the exact bytes.
    if git_output(workspace, "worktree", "add", "--detach", "--no-checkout", str(folder), commit) is None:
        raise CtxproxyError(f"git could not add a worktree at {folder}. `git worktree prune` clears stale ones.")
    git_output(folder, "read-tree", "HEAD")
    return True


def remove(folder: Path) -> None:
    common = (
        git_output(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")
        if (folder / ".git").is_file()
        else None
    )
    for above, names, _ in os.walk(folder):
        # What a read-only folder holds cannot be deleted, and Go's and Nix's packages come in such folders.
        for inner in (Path(above, name) for name in names):
            if not inner.is_symlink() and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                inner.chmod(0o700)
    if common:
        git_output(Path(os.fsdecode(common.strip())), "worktree", "remove", "--force", "--force", str(folder))
    if folder.exists():
        shutil.rmtree(folder)


def commits_remark(folder: Path, began_at: str | None, is_at: str | None) -> str | None:
    """Where the commits that were made in a fork remain, if there are any."""
    if not is_at or (began_at or "").rpartition(" ")[2] == is_at.rpartition(" ")[2]:
        return None
    commit = is_at.rpartition(" ")[2][:10]
    branch = (git_output(folder, "symbolic-ref", "--short", "-q", "HEAD") or b"").decode(errors="replace").strip()
    where = (
        f"on the branch {branch}" if branch else f"in its worktree, at {commit}. `git branch NAME {commit}` keeps them"
    )
    return f"The fork's changes arrive uncommitted. The commits made in it remain {where}."


def commit_state(folder: Path) -> tuple[bool, set[bytes] | None]:
    """Whether a branch or tag holds the folder's commit, and the paths that differ from it. None outside git."""
    if not (folder / ".git").exists():
        return False, None
    refs = git_output(
        folder, "for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads", "refs/remotes", "refs/tags"
    )
    status = git_output(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    if status is None:
        return False, None
    # A repository made inside the fork goes with the folder.
    return bool(refs) and (folder / ".git").is_file(), {entry[3:] for entry in status.split(b"\0") if entry}
