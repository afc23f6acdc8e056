"""The user's repositories are read, never written, however they are nested."""

import itertools
import shutil

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import checkout, find_root, git_head
from tests.workspace.kit import Space, die_at_write, disk_state, git, left, was_killed


def test_commits_index_and_stash_survive_a_rewind(space):
    space.write(".gitignore", "junk\n")
    space.write("junk")
    space.write("f", "0")
    space.commit_all()
    space.write("f", "stashed")
    space.git("stash")
    space.write("f", "2")
    tree = space.snapshot()
    space.write("f", "committed")
    space.commit_all()
    space.write("f", "staged")
    space.git("add", "f")
    repository = disk_state(space / ".git")
    space.rewind(tree)
    assert space.read("f") == "2"
    assert disk_state(space / ".git") == repository


def test_no_program_of_the_users_runs(space, tmp_path):
    hook = space.write("../hook", f"#!/bin/sh\ntouch {tmp_path}/ran\n", mode=0o755)
    space.write(".gitignore", "junk\n")
    space.write("junk")
    space.commit_all()
    space.git("config", "core.fsmonitor", str(hook))
    assert space.ignored() == {"junk"}
    assert not (tmp_path / "ran").exists()


def test_inherited_git_variables_are_not_followed(space, tmp_path, monkeypatch):
    git(tmp_path, "init", "-q", "other")
    space.write("kept.log", "old")
    space.commit_all()
    space.write(".gitignore", "*.log\n")
    other = disk_state(tmp_path / "other", with_git=True)
    for name, path in {"GIT_DIR": "", "GIT_INDEX_FILE": "index", "GIT_OBJECT_DIRECTORY": "objects"}.items():
        monkeypatch.setenv(name, str(tmp_path / "other/.git" / path))
    tree = space.snapshot()
    space.write("kept.log", "new")
    space.rewind(tree)
    assert space.read("kept.log") == "old"
    assert disk_state(tmp_path / "other", with_git=True) == other


def test_a_repository_inside_a_plain_folder(space):
    space.write("a/f", "old")
    space.commit_all("a")
    space.write("a/.git/info/exclude", "junk\n")
    tree = space.snapshot()
    space.write("a/f", "new")
    space.write("a/junk")
    assert space.ignored() == {"a/junk"}
    space.rewind(tree)
    assert space.read("a/f") == "old"


def test_a_nested_repository_with_no_commit(space):
    space.write("f", "1")
    space.commit_all()
    space.snapshot()
    space.git("init", "-q", "sub")
    space.write("f", "2")
    second = space.snapshot()
    space.write("f", "3")
    space.rewind(second)
    assert space.read("f") == "2"


def test_a_submodule_is_covered_under_its_own_rules(space):
    space.write("../library/code.gen", "old")
    space.commit_all("../library")
    space.write(".gitignore", "*.gen\nvendor/\n")
    space.commit_all()
    space.git("-c", "protocol.file.allow=always", "submodule", "add", "-f", str(space / "../library"), "vendor/lib")
    space.write("vendor/lib/untracked.gen")
    state, tree = space.state(), space.snapshot()
    space.write("vendor/lib/code.gen", "new")
    (space / "vendor/lib/untracked.gen").unlink()
    space.rewind(tree)
    assert space.state() == state


def test_a_git_folder_neither_goes_nor_comes_back(space):
    space.write("old/f")
    space.commit_all("old")
    tree = space.snapshot()
    shutil.rmtree(space / "old")
    space.write("new/f")
    space.commit_all("new")
    assert left(space.rewind(tree)) == {"old/.git": "repository", "new/.git": "repository", "new": "in-the-way"}
    assert [(space / name).exists() for name in ("old/f", "new/f", "new/.git/HEAD")] == [True, False, True]


def test_another_agents_worktree_is_not_ours(space):
    space.write("f", "old")
    space.commit_all()
    first = space.snapshot()
    space.git("worktree", "add", "-q", "trees/other")
    second = space.snapshot()
    space.write("trees/other/f", "theirs")
    assert space.snapshot() == second
    assert left(space.rewind(first))["trees/other"] == "worktree"
    assert space.read("trees/other/f") == "theirs"


def test_a_worktree_as_the_workspace(plain, tmp_path):
    plain.write("f")
    plain.commit_all()
    plain.write(".git/info/exclude", "junk\n")
    plain.git("worktree", "add", "-q", "-b", "side", "../side")
    side = Space(tmp_path / "side", plain.store_path)
    side.write("junk")
    assert side.captured() == {"f"}
    assert git_head(side.root) == "side " + side.git("rev-parse", "HEAD").decode().strip()
    side.close()


@pytest.mark.slow
def test_a_killed_snapshot_harms_no_repository_and_blocks_no_other(plain):
    plain.write("sub/f")
    plain.commit_all("sub")
    plain.commit_all()
    for point in itertools.count(1):
        plain.write("f", str(point))
        state = disk_state(plain.root, with_git=True)
        plain.close()

        def work(point=point):
            plain.reopen()
            die_at_write(2 * point, {"execute"})
            plain.snapshot()

        killed = was_killed(work)
        plain.reopen()
        assert plain.store.read(plain.store.entry(plain.snapshot(), b"f").digest) == b"%d" % point
        assert disk_state(plain.root, with_git=True) == state
        if not killed:
            break
    assert point > 6


def test_a_workspace_in_a_subfolder_leaves_its_siblings_alone(plain):
    plain.write("a/f", "old")
    plain.write("b/f", "old")
    plain.commit_all()
    first, second = Space(plain / "a", plain.store_path), Space(plain / "b", plain.store_path)
    first.snapshot()
    plain.write("a/f", "by hand")
    tree = second.snapshot()
    second.write("f", "new")
    edited = second.snapshot()
    second.rewind(tree)
    second.rewind(edited)
    assert (plain.read("a/f"), plain.read("b/f")) == ("by hand", "new")
    first.close()
    second.close()


def test_find_root(plain, home):
    inner = plain.write("a/b/f").parent
    assert find_root(inner) == inner
    plain.git("init", "-q")
    assert find_root(inner) == plain.root
    git(home, "init", "-q")
    (home / "project").mkdir()
    assert find_root(home / "project") == home / "project"


def test_git_head(plain):
    assert git_head(plain.root) is None
    plain.git("init", "-q", "-b", "topic/x")
    assert git_head(plain.root) == "topic/x"
    plain.commit_all()
    commit = plain.git("rev-parse", "HEAD").decode().strip()
    assert git_head(plain.write("sub/f").parent) == f"topic/x {commit}"
    plain.git("pack-refs", "--all")
    assert git_head(plain.root) == f"topic/x {commit}"
    plain.git("checkout", "-q", "--detach")
    assert git_head(plain.root) == f"HEAD {commit}"


def test_checkout_into_a_new_folder(plain, tmp_path):
    plain.write("d/f", mode=0o600)
    (plain / "d/empty").mkdir()
    (plain / "d").chmod(0o555)
    (plain / "link").symlink_to("d")
    checkout(plain.store, plain.snapshot(), tmp_path / "copy")
    assert disk_state(tmp_path / "copy") == plain.state()
    with pytest.raises(CtxproxyError, match="not empty"):
        checkout(plain.store, plain.snapshot(), tmp_path / "copy")


def test_checkout_into_a_fresh_worktree(plain, tmp_path):
    plain.reopen(max_file_bytes=10)
    for name in ("same", "gone/f", "edited"):
        plain.write(name)
    plain.write("large", "x" * 11)
    (tmp_path / "outside").mkdir()
    (plain / "was-link").symlink_to(tmp_path / "outside")
    plain.commit_all()
    plain.git("worktree", "add", "-q", "../fork")
    shutil.rmtree(plain / "gone")
    (plain / "was-link").unlink()
    plain.write("was-link/f")
    plain.write("edited", "new")
    checkout(plain.store, plain.snapshot(), tmp_path / "fork")
    assert disk_state(tmp_path / "fork") == plain.state()
    assert disk_state(tmp_path / "outside") == {}
    assert b" M edited" in git(tmp_path / "fork", "status", "--short")
    with pytest.raises(CtxproxyError, match="not empty"):
        checkout(plain.store, plain.snapshot(), plain.root)
