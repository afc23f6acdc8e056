"""A restore that is killed is finished or taken back, and loses nothing."""

import itertools
import os

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import needs_recovery, recover, restore
from ctxproxy.workspace.storage import journal
from tests.workspace.kit import (
    die_at_write,
    every_kind_of_edit,
    was_killed,
)


def killed_restore(space, edits, point, record):
    def work():
        space.reopen()
        die_at_write(point)
        restore(space.folder, edits, tag="op", commit=lambda tree: os.mkdir(record))

    space.close()
    killed = was_killed(work)
    space.reopen()
    return killed


@pytest.mark.slow
def test_killed_at_any_point_it_is_finished_or_taken_back(plain, tmp_path):
    tree, old = every_kind_of_edit(plain)
    now, new, edits = plain.snapshot(), plain.state(), plain.plan(tree).edits
    record, outcomes = tmp_path / "op", set()
    for point in itertools.count(1):
        killed = killed_restore(plain, edits, point, record)
        unfinished = needs_recovery(plain.store)
        sentence = recover(plain.folder, lambda tag: (tmp_path / tag).exists())
        assert unfinished == ([plain.root] if sentence else [])
        assert plain.state() == (old if record.exists() else new), point
        assert needs_recovery(plain.store) == []
        if sentence:
            outcomes.add(("finished" in sentence, record.exists()))
        if not killed:
            break
        if record.exists():
            record.rmdir()
            plain.rewind(now)
    assert point > 60
    assert outcomes == {(True, True), (False, False)}


def die_in_commit(space, edits):
    def work():
        space.reopen()
        restore(space.folder, edits, tag="op", commit=lambda tree: os.kill(os.getpid(), 9))

    space.close()
    assert was_killed(work)
    space.reopen()


@pytest.mark.slow
def test_recovery_can_itself_be_killed_at_any_point(plain):
    tree, _ = every_kind_of_edit(plain)
    new, edits = plain.state(), plain.plan(tree).edits
    for point in itertools.count(1, 2):
        die_in_commit(plain, edits)

        def work(point=point):
            plain.reopen()
            die_at_write(point)
            recover(plain.folder, lambda tag: False)

        plain.close()
        killed = was_killed(work)
        plain.reopen()
        recover(plain.folder, lambda tag: False)
        assert plain.state() == new, point
        if not killed:
            break
    assert point > 30


def test_work_done_after_the_kill_survives_recovery(plain):
    tree, _ = every_kind_of_edit(plain)
    edits = plain.plan(tree).edits
    die_in_commit(plain, edits)
    assert plain.snapshot() == tree
    with pytest.raises(CtxproxyError, match="unfinished"):
        restore(plain.folder, edits, tag="next", commit=print)
    for name in ("edited", "deleted", "to-file/deep/mine"):
        plain.write(name, "after the kill")
    sentence = recover(plain.folder, lambda tag: False)
    assert {plain.read(name) for name in ("edited", "deleted", "to-file/deep/mine")} == {"after the kill"}
    displaced = {path.name: path.read_text() for path in plain.root.glob("*.before-rewind-*")}
    assert sorted(displaced.values()) == ["new edited", "new to-file"]
    assert all(name in sentence for name in displaced)


@pytest.mark.parametrize("committed", [True, False])
def test_an_interrupt_in_commit_is_settled_by_asking(plain, committed):
    tree, old = every_kind_of_edit(plain)
    new = plain.state()

    def commit(after):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore(plain.folder, plain.plan(tree).edits, tag="op", commit=commit)
    assert recover(plain.folder, lambda tag: committed)
    assert plain.state() == (old if committed else new)


def test_a_file_that_the_user_brought_back_after_the_kill_stays(plain):
    plain.write("f", "wanted")
    tree = plain.snapshot()
    (plain / "f").unlink()
    journal.begin(plain.store.db, bytes(plain.root), "op", plain.plan(tree).edits)
    plain.write("f", "wanted")
    assert "taken back" in recover(plain.folder, lambda tag: False)
    assert plain.read("f") == "wanted"


def test_recovery_waits_for_a_folder_that_is_away(plain, tmp_path):
    tree, _ = every_kind_of_edit(plain)
    new = plain.state()
    die_in_commit(plain, plain.plan(tree).edits)
    plain.root.rename(tmp_path / "away")
    assert recover(plain.folder, lambda tag: False) is None
    (tmp_path / "away").rename(plain.root)
    assert "taken back" in recover(plain.folder, lambda tag: False)
    assert plain.state() == new


@pytest.mark.parametrize("killed_in", ["restore", "recovery"])
@pytest.mark.slow
def test_a_move_back_that_is_killed_at_any_point_loses_nothing(plain, tmp_path, killed_in):
    plain.write(".gitignore", "node_modules\n")
    plain.write("api/main.py")
    plain.write("api/node_modules/patched")
    tree, old = plain.snapshot(), plain.state()
    (plain / "api").rename(plain / "server")
    now, new, edits = plain.snapshot(), plain.state(), plain.plan(tree).edits
    record = tmp_path / "op"

    def dying_recovery():
        plain.reopen()
        die_at_write(point)
        recover(plain.folder, lambda tag: False)

    for point in itertools.count(1):
        if killed_in == "restore":
            killed = killed_restore(plain, edits, point, record)
        else:
            die_in_commit(plain, edits)
            plain.close()
            killed = was_killed(dying_recovery)
            plain.reopen()
        recover(plain.folder, lambda tag: record.exists())
        assert plain.state() == (old if record.exists() else new), point
        if not killed:
            break
        if record.exists():
            record.rmdir()
            plain.rewind(now)
    assert point > 15
