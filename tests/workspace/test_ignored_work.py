"""Ignored files are work too: which are captured, and what a rewind does with them."""

import os
import shutil
import time

import pytest

from ctxproxy.workspace import Choices, plan_take_back, restore, summarize, unified_diff, without_ignored
from ctxproxy.workspace.snapshots import budget, scan
from tests.workspace.kit import gone, left


def test_small_ignored_files_come_back_after_git_clean(space):
    space.write(".gitignore", ".env\ndata/\nnode_modules/\n*.bin\n")
    space.commit_all()
    space.write(".env", "KEY=1", 0o600)
    space.write("data/deep/notes")
    (space / "data/link").symlink_to("deep")
    state = space.state()
    space.write("node_modules/p/index.js")
    space.write("data/model.bin", bytes(5_000_001))
    with space.step(changes := []):
        space.git("clean", "-fdx")
    plan = space.plan_back(changes)
    assert all(edit.after.ignored for edit in plan.edits)
    assert gone(plan) == {"node_modules": "ignored", "data/model.bin": "too-large"}
    space.apply(plan)
    assert space.state() == state


@pytest.mark.parametrize(
    ("rule", "files", "skipped"),
    [
        ("node_modules", ["node_modules/p/.env"], {"node_modules": "generated"}),
        ("dist/*", ["dist/a.js", "dist/in/b.js"], {"dist/a.js": "generated", "dist/in": "generated"}),
        ("*.pyc", ["a.pyc"], {"a.pyc": "generated"}),
        ("py3", ["py3/pyvenv.cfg", "py3/lib/a.py"], {"py3": "generated"}),
        ("data", ["data/x/CACHEDIR.TAG", "data/x/a.db"], {"data/x": "generated"}),
        ("pg", ["pg/PG_VERSION", "pg/base/1"], {"pg": "server-data"}),
    ],
)
def test_what_tools_make_is_left_out(space, rule, files, skipped):
    space.write(".gitignore", rule)
    for name in files:
        space.write(name)
    assert (space.skipped(), space.captured(ignored=True)) == (skipped, set())


def test_an_environment_that_ignores_itself_is_left_out_whole(space):
    space.write("py/.gitignore", "# made by venv\n*\n")
    space.write("py/pyvenv.cfg")
    space.write("results/.gitignore", "*\n")
    space.write("results/table.csv")
    assert space.skipped() == {"py": "generated"}
    assert "results/table.csv" in space.captured(ignored=True)


@pytest.mark.parametrize("setting", ["max_ignored_bytes", "max_ignored_file_bytes"])
def test_a_limit_of_zero_captures_none(space, setting):
    space.write(".gitignore", ".env\nempty\ndata\n")
    space.write(".env")
    space.write("empty", "")
    space.write("data/x")
    assert space.captured(ignored=True) == {".env", "empty", "data/x"}
    space.reopen(**{setting: 0})
    assert set(space.skipped()) == {".env", "empty", "data"}


def test_what_exclude_names_is_never_stored(plain):
    plain.write(".gitignore", ".env\ndata\n")
    for name in (".env", "data/private/x", "data/x", "a.db", "a.db-wal"):
        plain.write(name, name)
    plain.reopen(exclude=[".env", "private", "*.db"], include=[".env"])
    assert plain.captured(ignored=True) == {"data/x"}
    assert plain.store.db.query("SELECT count(*) FROM blobs") == [(2,)]


def test_the_flag_follows_the_rules_while_the_file_rests(space, settled):
    space.git("init", "-q")
    space.write("data/x")
    tree = space.snapshot()
    space.write(".git/info/exclude", "data\n")
    assert space.captured(ignored=True) == {"data/x"}
    assert space.store.entry(space.snapshot(), b"data").ignored
    assert space.store.diff(tree, space.snapshot()) == []
    space.git("add", "-f", "data/x")
    assert space.snapshot() == tree


def test_the_budget_keeps_its_choice_and_favours_secrets_and_databases(space, settled):
    space.write(".gitignore", "data\n.env\n*.db\n")
    space.write("data/in/m", "m" * 40)
    space.write("data/in/n", "n" * 41)
    space.reopen(max_ignored_bytes=100)
    space.snapshot()
    space.write("data/a", "a" * 30)
    for _ in range(2):
        assert space.skipped() == {"data/a": "over-budget"}
        assert space.snapshot() == space.folder.snapshot(full=True)
        space.reopen(max_ignored_bytes=100)
    space.snapshot()
    space.write("z/.env", "e" * 20)
    space.write("z/dev.db", "d" * 40)
    assert space.captured(ignored=True) == {"z/.env", "z/dev.db", "data/in/m"}
    shutil.rmtree(space / "z")
    assert space.captured(ignored=True) == {"data/in/m", "data/a"}
    assert space.snapshot() == space.folder.snapshot(full=True)


def test_their_number_is_bounded_and_does_not_count_against_the_workspace(space, monkeypatch):
    monkeypatch.setattr(budget, "MAX_FILES", 5)
    space.write(".gitignore", "*.txt\n.env\n")
    for number in range(20):
        space.write(f"{number}.txt", "")
    space.write("z/.env")
    space.reopen(max_files=1)
    captured = space.captured(ignored=True)
    assert (len(captured), "z/.env" in captured) == (5, True)


def test_a_data_set_is_not_walked_and_its_loss_is_named(space, monkeypatch):
    monkeypatch.setattr(budget, "MAX_ENTRIES_BELOW", 30)
    space.write(".gitignore", "data\n")
    for number in range(40):
        space.write(f"data/images/{number}")
    space.write("data/sql/dev.db")
    os.utime(space / "data/images", (1, 1))
    assert (space.skipped(), space.captured(ignored=True)) == ({"data/images": "crowded"}, {"data/sql/dev.db"})
    with space.step(changes := []):
        (space / "data/images/0").unlink()
    assert left(space.plan_back(changes)) == {"data/images": "crowded"}


@pytest.mark.parametrize("name", ["app.log", "var/events.jsonl"])
@pytest.mark.parametrize("fits", [True, False])
def test_a_growing_file_stops_costing_anything_until_it_rests(space, name, fits, monkeypatch):
    space.reopen(max_ignored_file_bytes=1_000_000 if fits else 1000)
    space.write(".gitignore", "*.log\nvar\n")
    trees = set()
    with space.write(name, b"line\n" * 100_000).open("ab", buffering=0) as log:
        for _ in range(12):
            log.write(b"line\n")
            trees.add(space.snapshot())
    assert len(trees) <= 4
    assert space.skipped() == {name: "growing"}
    monkeypatch.setattr(budget, "REST_NS", 0)
    assert space.skipped() == ({} if fits else {name: "too-large"})


def test_a_log_in_a_large_folder_does_not_have_it_listed_again(watched, monkeypatch):
    monkeypatch.setattr(scan, "MUTED_ENTRIES", 0)
    watched.write(".gitignore", "data\n")
    path, listed, real = watched.write("data/a.log", bytes(5_000_001)), [], scan._stamps_in
    tree = watched.snapshot()
    monkeypatch.setattr(scan, "_stamps_in", lambda folder: listed.append(folder) or real(folder))
    with path.open("a") as log:
        log.write("x")
    assert (watched.snapshot(), listed) == (tree, [])
    path.unlink()
    assert watched.skipped() == {}


def test_two_open_logs_do_not_overflow_the_watcher(watched):
    watched.write(".gitignore", "logs\n")
    paths = [watched.write(f"logs/{name}", bytes(5_000_001)) for name in "ab"]
    with paths[0].open("ab", buffering=0) as first, paths[1].open("ab", buffering=0) as second:
        watched.snapshot()
        first.write(b"x")
        second.write(b"x")
        assert not watched.folder.has_news


@pytest.mark.parametrize("markers", [False, True])
def test_an_ignored_file_in_conflict_is_kept_and_blocks_nothing(plain, markers):
    plain.write(".gitignore", ".env\n")
    plain.write(".env", "A=1\n")
    with plain.step(changes := []):
        plain.write(".env", "A=2\n")
        plain.write("f")
    plain.write(".env", "A=3\n")
    plan = plan_take_back(plain.folder, plain.snapshot(), changes, Choices(markers=markers))
    plain.apply(plan)
    assert (left(plan), plain.read(".env"), (plain / "f").exists()) == ({".env": "changed-since"}, "A=3\n", False)


def test_an_ignored_file_that_changes_after_the_plan_is_kept(plain):
    plain.write(".gitignore", "state\n")
    with plain.step(changes := []):
        plain.write("run/state", "1")
        plain.write("run/f")
    plan, kept = plain.plan_back(changes), []
    plain.write("run/state", "2")
    restore(plain.folder, plan.edits, tag="", commit=lambda tree: None, on_kept=kept.append)
    assert (kept, os.listdir(plain / "run"), plain.read("run/state")) == ([b"run/state"], ["state"], "2")


def test_an_ignored_file_that_is_open_for_writing_is_left(plain):
    plain.write(".gitignore", "*.log\n")
    with plain.step(changes := []):
        log = plain.write("app.log").open("a")
    with log:
        assert left(plain.plan_back(changes)) == {"app.log": "in-use"}
    assert left(plain.plan_back(changes)) == {}


def test_reports_leave_out_ignored_files_and_plans_list_them(plain):
    plain.write(".gitignore", ".env\n")
    with plain.step(changes := []):
        plain.write(".env", "KEY=hunter2\n")
        plain.write("f", "code\n")
    patch = unified_diff(plain.store, changes)
    assert "code" in patch and "hunter2" not in patch
    assert [each.path for each in summarize(plain.store, without_ignored(changes))] == ["f"]
    assert [each.path for each in summarize(plain.store, plain.plan_back(changes).edits)] == [".env", "f"]


def test_a_loss_is_named_although_another_took_its_place(plain):
    plain.reopen(exclude=["private"])
    plain.write("private/x")
    with plain.step(changes := []):
        shutil.rmtree(plain / "private")
    with plain.step(changes):
        plain.write("private/y")
    assert gone(plain.plan_back(changes)) == {"private": "ignored"}


def test_a_large_ignored_file_that_changed_is_named(plain):
    plain.reopen(max_ignored_file_bytes=10)
    plain.write(".gitignore", "*.db\n")
    os.utime(plain.write("dev.db", "x" * 20), (time.time() - 60,) * 2)
    with plain.step(changes := []):
        plain.write("dev.db", "y" * 20)
    assert left(plain.plan_back(changes)) == {"dev.db": "too-large"}


def test_a_replaced_file_with_hard_links_is_named(plain, tmp_path):
    os.link(plain.write("f", "old"), tmp_path / "outside")
    with plain.step(changes := []):
        plain.write("f", "new")
    assert plain.plan_back(changes).unlinked == [b"f"]
