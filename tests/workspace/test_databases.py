"""A SQLite database comes back sound, or is left and named."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from ctxproxy.workspace import Choices, checkout, plan_take_back, restore
from ctxproxy.workspace.restoring import open_files
from tests.workspace.kit import left

SCHEMA = "CREATE TABLE t (x); INSERT INTO t VALUES (1);"
WAL = "PRAGMA journal_mode = WAL;"
RULES = ["", "*.db\n", "*.db*\n", "*.db-*\n"]


@contextmanager
def program(path, script, then="input()"):
    """It is killed at the end, and so leaves its sidecar files."""
    code = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
    code += f"db.executescript(sys.argv[2]); print(flush=True)\n{then}"
    command = [sys.executable, "-c", code, path, script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield
        finally:
            process.kill()


def crash(path, script):
    with program(path, script):
        pass


def run(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def rows(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [x for (x,) in db.execute("SELECT x FROM t")]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("first", [run, crash])
@pytest.mark.parametrize("steps", [(run,), (crash,), (crash, run)])
@pytest.mark.slow
def test_a_dropped_table_comes_back(watched, settled, rule, first, steps):
    watched.write(".gitignore", rule)
    first(watched / "dev.db", WAL + SCHEMA)
    changes = []
    for step in steps:
        with watched.step(changes):
            step(watched / "dev.db", "DROP TABLE t; CREATE TABLE t (y)")
    plan = watched.plan_back(changes)
    watched.apply(plan)
    assert (left(plan), rows(watched / "dev.db")) == ({}, [1])


def test_sidecars_are_ignored_with_their_database(plain):
    plain.write(".gitignore", "*.db\n")
    crash(plain / "dev.db", WAL + SCHEMA)
    family = {"dev.db", "dev.db-wal", "dev.db-shm"}
    assert plain.captured(ignored=True) == family
    assert plain.folder.unshareable([b"dev.db-wal"]) == {b"dev.db-wal"}
    plain.reopen(max_ignored_bytes=40_000)
    assert plain.skipped() == dict.fromkeys(family, "over-budget")


@pytest.mark.parametrize("rule", RULES)
def test_no_database_is_restored_beside_someone_elses_log(plain, rule):
    plain.write(".gitignore", rule)
    run(plain / "dev.db", WAL + SCHEMA)
    with plain.step(changes := []):
        run(plain / "dev.db", "INSERT INTO t VALUES (2)")
    crash(plain / "dev.db", "INSERT INTO t VALUES (3)")
    plan = plain.plan_back(changes)
    plain.apply(plan)
    assert (left(plan), rows(plain / "dev.db")) == ({"dev.db": "database"}, [1, 2, 3])


def test_a_database_is_left_if_its_log_was_not_captured(plain):
    plain.reopen(max_ignored_bytes=0)
    plain.write(".gitignore", "*.db-*\n")
    crash(plain / "dev.db", WAL + SCHEMA)
    with plain.step(changes := []):
        run(plain / "dev.db", "INSERT INTO t VALUES (2)")
    plain.apply(plain.plan_back(changes))
    assert rows(plain / "dev.db") == [1, 2]


def test_naming_the_database_names_its_sidecars(plain):
    crash(plain / "dev.db", WAL + SCHEMA)
    with plain.step(changes := []):
        run(plain / "dev.db", "DROP TABLE t")
    now = plain.snapshot()
    assert plan_take_back(plain.folder, now, changes, Choices(keep=[b"dev.db"])).edits == []
    plain.apply(plan_take_back(plain.folder, now, changes, Choices(only=[b"dev.db"])))
    assert rows(plain / "dev.db") == [1]


def test_text_files_named_like_a_database_are_not_one(plain):
    plain.write("work", "old")
    with plain.step(changes := []):
        plain.write("work", "new")
    plain.write("work-journal", "mine")
    plain.apply(plain.plan_back(changes))
    assert (plain.read("work"), plain.read("work-journal")) == ("old", "mine")


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("mode", ["", WAL])
def test_one_that_a_program_holds_open_is_left_and_named(plain, rule, mode):
    plain.write(".gitignore", rule)
    run(plain / "dev.db", mode + SCHEMA)
    with program(plain / "dev.db", "SELECT * FROM t"):
        with plain.step(changes := []):
            run(plain / "dev.db", "INSERT INTO t VALUES (2)")
            plain.write("f")
        plan = plain.plan_back(changes)
        assert (left(plan), [edit.path for edit in plan.edits]) == ({"dev.db": "in-use"}, [b"f"])


def test_a_lock_shows_a_program_whose_files_cannot_be_listed(plain):
    with program(plain / "dev.db", WAL + SCHEMA):
        assert open_files._is_locked(bytes(plain / "dev.db"))
    assert not open_files._is_locked(bytes(plain / "dev.db"))


def test_one_that_is_opened_after_the_plan_is_kept(plain):
    plain.write(".gitignore", "*.db\n")
    run(plain / "dev.db", SCHEMA)
    with plain.step(changes := []):
        run(plain / "dev.db", "INSERT INTO t VALUES (2)")
    plan, kept = plain.plan_back(changes), []
    with program(plain / "dev.db", "SELECT * FROM t"):
        restore(plain.folder, plan.edits, tag="", commit=lambda tree: None, on_kept=kept.append)
    assert (kept, rows(plain / "dev.db")) == ([b"dev.db"], [1, 2])


@pytest.mark.parametrize("mode", ["", WAL + "PRAGMA wal_autocheckpoint = 20;"])
@pytest.mark.slow
def test_no_snapshot_beside_a_busy_writer_is_torn(plain, tmp_path, mode):
    plain.write(".gitignore", "*.db\n")
    fill = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 200) SELECT 0, zeroblob(900) FROM n"
    script = f"{mode} PRAGMA synchronous = OFF; CREATE TABLE t (x, pad); INSERT INTO t {fill}"
    writing = "import time\nwhile True: db.execute('UPDATE t SET x = x + 1'); time.sleep(0.001)"
    with program(plain / "dev.db", script, writing):
        trees = {plain.snapshot() for _ in range(60)}
    for tree in {*trees, plain.snapshot()}:
        if not any(entry.reason for _, entry in plain.store.walk(tree)):
            checkout(plain.store, tree, tmp_path / "copy")
            assert len(set(rows(tmp_path / "copy/dev.db"))) == 1
            shutil.rmtree(tmp_path / "copy")
