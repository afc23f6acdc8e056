"""A restore destroys nothing, whatever goes wrong."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import Change, FolderChanged, MissingData, needs_recovery, restore
from ctxproxy.workspace.restoring import swap
from tests.support.small_disk import run_on_small_disk
from tests.workspace.kit import disk_state, every_kind_of_edit, exit_code, in_child, permissions_enforced


def test_a_failed_commit_takes_the_very_files_back(space):
    tree, _ = every_kind_of_edit(space)
    now, new, inode = space.snapshot(), space.state(), (space / "edited").stat().st_ino

    def commit(after):
        assert after == tree
        raise sqlite3.OperationalError("locked")

    with pytest.raises(sqlite3.OperationalError):
        restore(space.folder, space.plan(tree).edits, tag="op", commit=commit)
    assert (space.state(), space.snapshot(), (space / "edited").stat().st_ino) == (new, now, inode)
    assert needs_recovery(space.store) == []


@pytest.mark.parametrize("name", ["edited", "deleted", "added/f", "added/unplanned"])
def test_a_change_between_the_plan_and_the_yes_stops_it(plain, name):
    tree, _ = every_kind_of_edit(plain)
    plan = plain.plan(tree)
    plain.write(name, "unsaved")
    state = plain.state()
    with pytest.raises(FolderChanged, match=name.split("/")[0]):
        plain.apply(plan)
    assert plain.state() == state


def while_staging(monkeypatch, action):
    real = swap.Swap._make_folders_writable

    def act_once(self):
        monkeypatch.setattr(swap.Swap, "_make_folders_writable", real)
        action()
        real(self)

    monkeypatch.setattr(swap.Swap, "_make_folders_writable", act_once)


@pytest.mark.parametrize("name", ["edited", "deleted", "added/f"])
def test_a_change_during_the_restore_stops_it(plain, monkeypatch, name):
    tree, _ = every_kind_of_edit(plain)
    plan, state = plain.plan(tree), plain.state()
    while_staging(monkeypatch, lambda: plain.write(name, "unsaved", mode=0o644))
    with pytest.raises(FolderChanged):
        plain.apply(plan)
    assert plain.state() == state | {name.encode(): (0o100644, b"unsaved")}


def test_a_folder_that_became_a_link_to_outside_is_not_written_through(space, tmp_path):
    space.write("d/f", "old")
    space.write("../outside/f", "outside")
    state, tree = space.state(), space.snapshot()
    shutil.rmtree(space / "d")
    (space / "d").symlink_to(tmp_path / "outside")
    space.rewind(tree)
    assert (space.state(), space.read("../outside/f")) == (state, "outside")


def test_nor_one_that_becomes_a_link_during_the_restore(plain, tmp_path, monkeypatch):
    plain.write("d/f", "old")
    tree = plain.snapshot()
    plain.write("d/f", "new")
    plain.write("../outside/f", "new")
    outside, plan = disk_state(tmp_path / "outside"), plain.plan(tree)

    def replace_by_link():
        (plain / "d").rename(plain / "moved")
        (plain / "d").symlink_to(tmp_path / "outside")

    while_staging(monkeypatch, replace_by_link)
    with pytest.raises(FolderChanged):
        plain.apply(plan)
    assert disk_state(tmp_path / "outside") == outside


@pytest.mark.parametrize("path", [b"../escaped", b"/escaped", b".git/config", b"a//b", b""])
def test_edits_stay_inside_the_workspace(plain, path):
    plain.write("f")
    entry = plain.store.entry(plain.snapshot(), b"f")
    with pytest.raises(CtxproxyError, match="not a captured path"):
        restore(plain.folder, [Change(path, None, entry)], tag="op", commit=print)


def tamper(space, digest, statement):
    with closing(sqlite3.connect(space.store_path)) as db, db:
        assert db.execute(statement, (bytes.fromhex(digest),)).rowcount == 1


_ITS_PACK = "WHERE name = (SELECT pack FROM blobs WHERE digest = ?)"
DAMAGE = [
    "DELETE FROM blobs WHERE digest = ?",
    "UPDATE blobs SET start = start + 1 WHERE digest = ?",
    f"DELETE FROM packs {_ITS_PACK}",
    f"UPDATE packs SET data = x'' {_ITS_PACK}",
    f"UPDATE packs SET data = substr(data, 1, 10) || x'00' {_ITS_PACK}",
]


@pytest.mark.parametrize("statement", DAMAGE)
def test_missing_or_damaged_data_refuses_before_any_write(plain, statement):
    tree, _ = every_kind_of_edit(plain)
    tamper(plain, plain.store.entry(tree, b"to-folder").digest, statement)
    state, touched = plain.state(), plain.root.stat().st_mtime_ns
    with pytest.raises(MissingData):
        plain.rewind(tree)
    assert (plain.state(), plain.root.stat().st_mtime_ns) == (state, touched)


def test_a_missing_tree_is_never_read_as_empty(plain):
    plain.write("f")
    for tree in ("0" * 64, "", "not a tree"):
        assert not plain.store.has(tree)
        with pytest.raises(MissingData):
            plain.plan(tree)


@pytest.mark.parametrize("statement", DAMAGE)
def test_what_is_replaced_is_saved_again_if_the_store_lost_it(plain, statement):
    tree, _ = every_kind_of_edit(plain)
    now, new, plan = plain.snapshot(), plain.state(), plain.plan(tree)
    tamper(plain, plain.store.entry(now, b"edited").digest, statement)
    plain.apply(plan)
    plain.rewind(now)
    assert plain.state() == new


def test_damaged_content_is_stored_again_by_the_next_snapshot(space, settled):
    space.write("d/f", "still on the disk")
    digest = space.store.entry(space.snapshot(), b"d/f").digest
    tamper(space, digest, DAMAGE[1])
    with pytest.raises(MissingData, match="damaged"):
        space.store.read(digest)
    space.snapshot()
    assert space.store.read(digest) == b"still on the disk"


def test_a_read_only_folder_takes_it_all_back(plain):
    tree, _ = every_kind_of_edit(plain)
    plain.write("zone/f", "old")
    (plain / "zone").chmod(0o555)
    plan = plain.plan(tree, only=[b"zone/f", b"to-file", b"edited"])
    state = plain.state()
    with permissions_enforced(), pytest.raises(CtxproxyError, match=r"zone/f: Permission denied.*writable"):
        plain.apply(plan)
    assert (plain.state(), needs_recovery(plain.store)) == (state, [])


def test_read_only_files_and_folders_are_themselves_restored(plain):
    plain.write("frozen", "old", mode=0o444)
    plain.write("was/f", mode=0o444).parent.chmod(0o555)
    state, tree = plain.state(), plain.snapshot()
    (plain / "was").chmod(0o755)
    shutil.rmtree(plain / "was")
    (plain / "frozen").unlink()
    plain.write("frozen", "new", mode=0o444)
    plain.write("module-cache/f", mode=0o444).parent.chmod(0o555)
    with permissions_enforced():
        plain.rewind(tree)
    assert plain.state() == state


def test_a_write_cut_short_leaves_no_truncated_file(plain):
    plain.write("z-large", "x" * 3_000_000)
    tree, _ = every_kind_of_edit(plain)
    plain.write("z-large", "small")
    state, plan = plain.state(), plain.plan(tree)
    plain.close()

    def work():
        plain.reopen()
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
        with pytest.raises(CtxproxyError, match=r"z-large.*Free some space"):
            plain.apply(plan)

    assert exit_code(in_child(work)) == 0
    assert plain.state() == state


@pytest.mark.slow
def test_a_disk_that_fills_at_any_point(tmp_path):
    outcomes = run_on_small_disk("tests.workspace.full_disk", tmp_path / "home", 2)
    assert {"Cannot restore", "Cannot use", "restored"} <= set(outcomes.splitlines())


def test_what_a_program_writes_to_an_old_file_until_the_end_is_kept(plain):
    plain.write("log", "old")
    tree = plain.snapshot()
    with plain.write("log", "new").open("ab", buffering=0) as writer:
        restore(plain.folder, plain.plan(tree).edits, tag="op", commit=lambda tree: writer.write(b" and more"))
    assert plain.read("log") == "old"
    assert [path.read_text() for path in plain.root.glob("log.before-rewind-*")] == ["new and more"]
