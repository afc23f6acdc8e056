"""What was moved and is in no snapshot is moved back or kept, also where the snapshots are of the first release."""

import os
import shutil
import subprocess
import time

import pytest

from ctxproxy.workspace import Choices, plan_take_back
from ctxproxy.workspace.storage import manifest, objects
from tests.workspace.kit import gone, left

PRECIOUS = "the only copy " * 10


def aged(space):
    for number, path in enumerate(sorted(space.root.rglob("*"))):
        os.utime(path, (time.time() - 100 - number,) * 2)


def copies(space, content=PRECIOUS):
    return {os.fsdecode(path) for path, (_, data) in space.state().items() if data == content.encode()}


def released_snapshot(space, ignored, folder=None):
    """As the first release stored it: ignored paths are skipped with no detail, and other systems' stores are files."""
    writer, rows = objects.Writer(space.store.db), {}
    for path in (folder or space.root).iterdir():
        name, mode = os.fsencode(path.name), path.stat().st_mode & 0o7777
        if str(path.relative_to(space.root)) in ignored:
            rows[name] = b"skipped ignored 0 0"
        elif path.is_dir():
            rows[name] = manifest.row("dir", mode, released_snapshot(space, ignored, path))
        else:
            rows[name] = manifest.row("file", mode, writer.add("blobs", path.read_bytes()), path.stat().st_size)
    tree = writer.add("manifests", manifest.encode(rows))
    writer.flush()
    return tree


@pytest.mark.parametrize("rules", ["*.db\nnode_modules\n", "api/dev.db\napi/node_modules\n"])
@pytest.mark.parametrize("limit", [1000, 10, 0])
def test_a_moved_folder_keeps_its_ignored_files(space, rules, limit):
    space.reopen(max_ignored_file_bytes=limit)
    space.write(".gitignore", rules)
    space.write("api/dev.db", PRECIOUS)
    space.write("api/node_modules/p/index.js", "patched")
    space.write("api/main.py", "code")
    state = space.state()
    with space.step(changes := []):
        (space / "api").rename(space / "server")
    moved = space.snapshot()
    plan = space.plan_back(changes)
    space.apply(plan)
    assert (space.state(), left(plan)) == (state, {})
    space.apply(space.plan_back(space.store.diff(moved, space.snapshot())))
    assert "server/dev.db" in copies(space)
    assert "server/node_modules/p/index.js" in copies(space, "patched")


def test_a_moved_repository_comes_back_with_its_history(space):
    space.write("api/main.py", "code")
    space.commit_all("api")
    with space.step(changes := []):
        (space / "services").mkdir()
        (space / "api").rename(space / "services/server")
    with space.step(changes):
        space.write("services/server/main.py", "edited")
    space.apply(space.plan_back(changes))
    assert (os.listdir(space.root), space.git("status", "--short", cwd="api")) == (["api"], b"")


def test_a_repository_that_was_made_anew_is_named_as_lost(space):
    space.write("lib/f")
    space.commit_all("lib")
    aged(space)
    with space.step(changes := []):
        shutil.rmtree(space / "lib/.git")
        space.commit_all("lib")
    assert gone(space.plan_back(changes)) == {"lib/.git": "repository"}


def test_a_file_that_changed_after_its_move_goes_back_as_it_is_and_is_named(plain):
    plain.reopen(max_ignored_file_bytes=10)
    plain.write(".gitignore", "api/dev.db\n")
    plain.write("api/dev.db", "what it held at first")
    plain.write("api/main.py", "code")
    with plain.step(changes := []):
        (plain / "api").rename(plain / "server")
    plain.write("server/dev.db", PRECIOUS)
    plan = plain.plan_back(changes)
    plain.apply(plan)
    assert (copies(plain), left(plan)) == ({"api/dev.db"}, {"api/dev.db": "too-large"})


@pytest.mark.parametrize("how", ["--keep", "taken"])
def test_what_cannot_go_back_stays(plain, how):
    plain.reopen(max_ignored_file_bytes=10)
    plain.write(".gitignore", "api/dev.db\n")
    plain.write("api/dev.db", PRECIOUS)
    with plain.step(changes := []):
        (plain / "api").rename(plain / "server")
    if how == "taken":
        plain.write("api/dev.db", "made anew by a server")
    plan = plan_take_back(plain.folder, plain.snapshot(), changes, Choices(keep=[b"api"] * (how == "--keep")))
    plain.apply(plan)
    assert (copies(plain), left(plan)["server/dev.db"]) == ({"server/dev.db"}, "only-copy")


@pytest.mark.parametrize("name", ["renamed", "tracked"])
def test_a_large_ignored_file_is_known_under_any_name(plain, name):
    plain.reopen(max_ignored_file_bytes=10)
    plain.write(".gitignore", "*.db\n")
    plain.write("dev.db", PRECIOUS)
    plain.write("tracked")
    aged(plain)
    with plain.step(changes := []):
        (plain / "dev.db").rename(plain / name)
        plain.write("new", "the agent's")
    plain.apply(plain.plan_back(changes))
    assert (len(copies(plain)), (plain / "new").exists()) == (1, False)


def test_a_captured_file_stays_if_another_has_taken_its_old_place(plain):
    plain.write(".gitignore", "*.db\n")
    plain.write("api/dev.db", PRECIOUS)
    with plain.step(changes := []):
        (plain / "api").rename(plain / "server")
    plain.write("api/dev.db", "made anew by a server")
    plan = plain.plan_back(changes)
    plain.apply(plan)
    assert (copies(plain), left(plan)["server/dev.db"]) == ({"server/dev.db"}, "only-copy")


def test_a_deleted_build_folder_protects_nothing_new(plain):
    plain.write(".gitignore", "/build\n")
    plain.write("build/out")
    with plain.step(changes := []):
        shutil.rmtree(plain / "build")
        plain.write("src/build/a.py")
        plain.write("build.py")
    plain.apply(plain.plan_back(changes))
    assert os.listdir(plain.root) == [".gitignore"]


@pytest.mark.parametrize(("source", "target"), [("api", "server"), ("api/dev.db", "other-name")])
@pytest.mark.parametrize("exact", [False, True])
def test_a_move_that_the_first_release_recorded(plain, source, target, exact):
    plain.write(".gitignore", "api/dev.db\n")
    plain.write("api/dev.db", PRECIOUS)
    plain.write("api/main.py", "code")
    aged(plain)
    before = released_snapshot(plain, {"api/dev.db"})
    (plain / source).rename(plain / target)
    changes = plain.store.diff(before, released_snapshot(plain, set()))
    plan = plain.plan(before) if exact else plain.plan_back(changes)
    plain.apply(plan)
    lost = {} if source == "api" else {"api/dev.db": "ignored"}
    assert (len(copies(plain)), copies(plain, "code"), gone(plan)) == (1, {"api/main.py"}, lost)


def test_ignored_files_that_the_first_release_skipped_are_not_taken_for_new(plain):
    plain.write(".gitignore", ".env\ndata\n")
    plain.write("data/x", PRECIOUS)
    first = released_snapshot(plain, {"data"})
    plain.write(".env", PRECIOUS)
    second = released_snapshot(plain, {"data", ".env"})
    changes = plain.store.diff(first, second) + plain.store.diff(second, plain.snapshot())
    assert plain.plan_back(changes).edits == plain.plan(second).edits == []


STORES = [".hg/store/x", ".svn/wc.db", ".jj/repo/x", ".sl/x", ".bzr/x", "_darcs/x", ".pijul/x", "sub/CVS/Repository"]
STORES += [".fslckout", "_FOSSIL_", "project.fossil"]


@pytest.mark.parametrize("released", [False, True])
def test_the_stores_of_other_systems_are_left_alone(plain, released):
    for name in (*STORES, "CVS/resume.txt"):
        plain.write(name, "old")
    tree = released_snapshot(plain, set()) if released else plain.snapshot()
    for name in (*STORES, "CVS/resume.txt"):
        plain.write(name, "new")
    changes = plain.store.diff(tree, released_snapshot(plain, set()) if released else plain.snapshot())
    for plan in (plain.plan(tree), plain.plan_back(changes)):
        assert [edit.path for edit in plan.edits] == [b"CVS/resume.txt"]
    shutil.rmtree(plain / ".hg")
    assert gone(plain.plan(tree)) == {".hg": "repository"}


@pytest.mark.skipif(not shutil.which("hg"), reason="needs Mercurial")
@pytest.mark.slow
def test_a_mercurial_commit_outlives_a_rewind(plain):
    def hg(*arguments):
        return subprocess.run(["hg", *arguments], cwd=plain.root, check=True, capture_output=True, text=True).stdout

    hg("init")
    tree = plain.snapshot()
    plain.write("f")
    hg("commit", "-Am", "kept", "-u", "t")
    plain.rewind(tree)
    assert (hg("log", "-T", "{desc}"), (plain / "f").exists()) == ("kept", False)
