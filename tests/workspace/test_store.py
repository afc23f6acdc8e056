"""The store: private, shared between processes, and bounded."""

import itertools
import os
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import FileStore, Folder, NotSnapshotted
from ctxproxy.workspace.snapshots import folder
from ctxproxy.workspace.storage import collect, objects
from tests.workspace.kit import Space, die_at_write, exit_code, in_child, was_killed


def content(store, tree):
    return {path: store.read(entry.digest) for path, entry in store.walk(tree) if entry.digest}


def test_only_the_owner_can_read_it(plain):
    plain.snapshot()
    state = plain.store_path.parent
    assert {path.stat().st_mode & 0o077 for path in (state, *state.rglob("*"))} == {0}


def test_a_newer_format_is_refused(plain):
    with closing(sqlite3.connect(plain.store_path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(CtxproxyError, match=r"newer ctxproxy.*Upgrade"):
        FileStore(plain.store_path)


def test_a_file_that_is_no_store_is_explained(tmp_path):
    (tmp_path / "files.db").write_text("not a database, " * 100)
    with pytest.raises(CtxproxyError, match="doctor --set-aside"):
        FileStore(tmp_path / "files.db")


def test_processes_create_it_at_once(tmp_path):
    children = [in_child(lambda: FileStore(tmp_path / "new/files.db").put(b"x")) for _ in range(6)]
    assert [exit_code(pid) for pid in children] == [0] * 6


def test_importing_loads_nothing_heavy():
    code = "import sys, ctxproxy.workspace; print({'inotify_simple', 'subprocess'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_new_process_reads_only_what_changed(plain, settled, reads):
    for name in ("a/one", "a/two", "b/c/three"):
        plain.write(name)
    plain.snapshot()
    plain.reopen()
    plain.write("a/two", "longer")
    reads.clear()
    assert content(plain.store, plain.snapshot()) == {b"a/one": b"x", b"a/two": b"longer", b"b/c/three": b"x"}
    assert reads == ["two"]


def test_new_limits_apply_to_cached_files(plain, settled):
    plain.write("f", "12345")
    plain.snapshot()
    plain.reopen(max_file_bytes=4)
    assert plain.skipped() == {"f": "too-large"}


def test_a_diff_opens_only_the_folders_that_changed(plain, monkeypatch):
    for number in range(30):
        plain.write(f"d{number}/sub/f", str(number))
    before = plain.snapshot()
    plain.write("d7/sub/f", "new")
    after = plain.snapshot()
    loads, real = [], objects.load
    monkeypatch.setattr(objects, "load", lambda *arguments: loads.append(arguments) or real(*arguments))
    assert [change.path for change in plain.store.diff(before, after)] == [b"d7/sub/f"]
    assert len(loads) == 6


def test_progress_counts_files(plain):
    for number in range(450):
        plain.write(str(number))
    plain.folder.snapshot(progress=(counts := []).append)
    assert counts == [200, 400, 450]


def test_collect_gives_space_back_and_keeps_what_is_kept(plain, monkeypatch):
    monkeypatch.setattr(collect, "_BLOBS_PER_ROUND", 100)
    plain.write("shared/f", "in every tree")
    trees = []
    for _ in range(10):
        plain.write("noise", os.urandom(500_000))
        trees.append(plain.snapshot())
    plain.reopen()
    assert plain.store.size() > 5_000_000
    plain.store.collect(lambda: [trees[3], "0" * 64])
    assert plain.store.size() < 700_000
    assert [plain.store.has(tree) for tree in trees] == [number == 3 for number in range(10)]
    assert content(plain.store, trees[3])[b"shared/f"] == b"in every tree"


def test_a_snapshot_not_yet_recorded_survives_collection(space):
    space.write("f", "first")
    first = space.snapshot()
    space.write("f", "second")
    space.snapshot()
    with closing(FileStore(space.store_path)) as other:
        other.collect(list)
        assert content(other, first) == {b"f": b"first"}


def test_content_collected_under_a_running_folder_is_stored_again(space, settled, monkeypatch):
    monkeypatch.setattr(collect, "PIN_SECONDS", -1)
    space.write("d/f", "unchanged")
    tree = space.snapshot()
    space.store.collect(list)
    assert not space.store.has(tree)
    assert content(space.store, space.snapshot()) == {b"d/f": b"unchanged"}


@pytest.mark.slow
def test_rewriting_a_large_file_stays_within_a_cap_though_collection_is_killed(plain):
    trees, points = [], itertools.count(1)
    for step in range(100):
        plain.write("noise", os.urandom(100_000))
        trees.append(plain.snapshot())
        if step % 10 == 9:
            plain.close()

            def work(point=next(points)):  # noqa: B008
                store = FileStore(plain.store_path)
                die_at_write(point)
                store.collect(lambda: trees[-5:])

            was_killed(work)
            plain.reopen()
            assert all(len(content(plain.store, tree)[b"noise"]) == 100_000 for tree in trees[-5:])
    plain.store.collect(lambda: trees[-5:])
    assert sum(path.stat().st_size for path in plain.store_path.parent.rglob("*")) < 1_000_000


@pytest.mark.slow
def test_snapshots_in_two_processes_beside_a_collector(tmp_path):
    def work(name):
        rng = random.Random(name)
        space, expected = Space(tmp_path / name, tmp_path / "files.db", watch=name == "a"), {}
        for _ in range(120):
            path, data = b"d%d/f" % rng.randrange(4), b"%d" % rng.randrange(30)
            space.write(path, data)
            expected[path] = data
            assert content(space.store, space.snapshot()) == expected

    running = {in_child(lambda name=name: work(name)) for name in "ab"}
    with closing(FileStore(tmp_path / "files.db")) as store:
        while running:
            store.collect(list)
            for pid in list(running):
                ended, status = os.waitpid(pid, os.WNOHANG)
                assert status == 0
                running.discard(ended)


def test_threads_share_a_folder(space):
    def work(number):
        space.write(f"d{number % 3}/{number}", str(number))
        return content(space.store, space.snapshot())[b"d%d/%d" % (number % 3, number)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [b"%d" % number for number in range(40)]


def test_the_lock_is_reentrant_and_excludes_threads_and_processes(plain):
    counter = plain.write("../counter", "0")
    plain.close()

    def work():
        plain.reopen()

        def add_one(_):
            with plain.folder.locked():
                value = int(counter.read_text())
                plain.snapshot()
                counter.write_text(str(value + 1))

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(add_one, range(20)))

    assert [exit_code(pid) for pid in [in_child(work), in_child(work)]] == [0, 0]
    assert counter.read_text() == "40"


def test_the_home_folder_and_the_root_are_refused(plain, home):
    for root in (home, Path("/")):
        with pytest.raises(NotSnapshotted, match="--workspace"):
            Folder(root, plain.store).snapshot()


@pytest.mark.parametrize("limit", [{"max_files": 5}, {"max_total_bytes": 50}])
def test_a_folder_past_the_limits_is_refused_once_and_stores_nothing(space, limit, reads, monkeypatch):
    space.reopen(**limit)
    for number in range(6):
        space.write(f"d{number}/f", "x" * 10)
    with pytest.raises(NotSnapshotted, match=f"--workspace.*{next(iter(limit))}"):
        space.snapshot()
    assert reads == []
    monkeypatch.delattr(os, "listdir")
    with pytest.raises(NotSnapshotted):
        space.snapshot()


def test_a_folder_that_outgrows_the_limits_and_shrinks_again(space, monkeypatch):
    monkeypatch.setattr(folder, "RETRY_SECONDS", 0)
    space.reopen(max_files=3)
    for name in ("a/b/1", "a/2", "c/3"):
        space.write(name)
        tree = space.snapshot()
    space.write("a/b/4")
    with pytest.raises(NotSnapshotted):
        space.snapshot()
    (space / "a/b/4").unlink()
    assert space.snapshot() == tree


def test_a_damaged_folder_that_is_stored_again_during_collection_stays(plain):
    plain.write("sub/f", "only here")
    tree = plain.snapshot()
    [(below,)] = plain.store.db.query("SELECT digest FROM manifests WHERE digest != ?", objects.key(tree))
    objects.report_damage(plain.store.db, "manifests", below.hex())
    walks, real = iter([True]), collect._Live.mark

    def snapshot_after_first_walk(live, trees):
        real(live, trees)
        if next(walks, None):
            assert plain.snapshot() == tree

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collect._Live, "mark", snapshot_after_first_walk)
        plain.store.collect(lambda: [tree])
    assert content(plain.store, tree) == {b"sub/f": b"only here"}


@pytest.mark.parametrize("failing", [None, 0, 3])
def test_batches_are_stored_in_order_and_none_after_one_that_failed(plain, monkeypatch, failing):
    monkeypatch.setattr(objects, "_BATCH_BYTES", 100)
    files = {b"d%d/f" % number: b"%d" % number * 200 for number in range(9)}
    for name, data in files.items():
        plain.write(name, data)
    real, calls = plain.store.db.transaction, itertools.count()

    def transaction(**options):
        if next(calls) == failing:
            raise CtxproxyError("disk full")
        return real(**options)

    monkeypatch.setattr(plain.store.db, "transaction", transaction)
    if failing is not None:
        with pytest.raises(CtxproxyError, match="disk full"):
            plain.snapshot()
        assert len(plain.store.db.query("SELECT 1 FROM blobs UNION ALL SELECT 1 FROM manifests")) == failing
    assert content(plain.store, plain.snapshot()) == files
