"""How content is kept: many small blobs to a pack, and large ones as chunks that versions share."""

import itertools
import random
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from ctxproxy.sqlite.migrations import migrations_in
from ctxproxy.workspace import FileStore, MissingData
from ctxproxy.workspace.storage import packs
from tests.workspace.kit import die_at_write, was_killed


def lines_of_text(count):
    rng = random.Random(count)
    return [rng.randbytes(24).hex().encode() + b"\n" for _ in range(count)]


def packed_bytes(store):
    return b"".join(map(packs.decompress, store.db.column("SELECT data FROM packs")))


def read(store, tree, path=b"f"):
    return store.read(store.entry(tree, path).digest)


@pytest.mark.parametrize("size", [0, 1, 32_768, 32_769, 128_001, 3_000_000])
@pytest.mark.parametrize("fill", [bytes, random.Random(0).randbytes], ids=["zeros", "noise"])
def test_any_size_comes_back(plain, size, fill):
    digest = plain.store.put(data := fill(size))
    plain.store.collect(list)
    assert plain.store.read(digest) == data


def test_versions_of_a_large_file_share_all_but_their_edits(plain):
    lines, rng, versions = lines_of_text(40_000), random.Random(0), {}
    plain.write("f", b"".join(lines))
    plain.snapshot()
    one_copy = plain.store.db.value("SELECT sum(length(data)) FROM packs")
    for step, at in enumerate([0, 39_999, *rng.sample(range(39_000), 7)]):
        lines[at : at + step % 3] = [b"new %d\n" % step] * (step % 3 < 2)
        plain.write("f", data := b"".join(lines))
        versions[plain.snapshot()] = data
    assert plain.store.db.value("SELECT sum(length(data)) FROM packs") < 1.1 * one_copy
    assert [read(plain.store, tree) for tree in versions] == list(versions.values())

    kept = list(versions)[2]
    plain.reopen()
    plain.store.collect(lambda: [kept])
    assert read(plain.store, kept) == versions[kept]
    assert b"new 3\n" not in packed_bytes(plain.store)


@pytest.mark.slow
def test_collection_erases_a_blob_from_a_pack_that_others_share_wherever_it_is_killed(plain):
    large = b"".join(lines_of_text(3000))
    for point in itertools.count(1):
        plain.write("f", large + b"a secret")
        plain.write("g", "beside it")
        plain.write("h", "a secret too")
        plain.snapshot()
        plain.write("f", large)
        plain.write("h", "gone")
        kept = plain.snapshot()
        plain.close()

        def work(point=point, kept=kept):
            store = FileStore(plain.store_path)
            die_at_write(point)
            store.collect(lambda: [kept])

        killed = was_killed(work)
        plain.reopen()
        assert (read(plain.store, kept), read(plain.store, kept, b"g")) == (large, b"beside it")
        plain.store.collect(lambda kept=kept: [kept])
        assert b"a secret" not in packed_bytes(plain.store)
        plain.store.collect(list)
        assert packed_bytes(plain.store) == b""
        if not killed:
            break
    assert point > 10


def test_what_two_processes_stored_at_once_is_kept_once(plain):
    db = plain.store.db
    late = packs.pack_new(db, {sha256(b"same").digest(): (b"same", 0)})
    digest = plain.store.put(b"same")
    with db.transaction():
        packs.insert(db, late)
    plain.store.collect(list)
    assert packed_bytes(plain.store) == plain.store.read(digest) == b"same"


def test_all_that_a_damaged_pack_held_is_stored_again(plain, settled):
    files = {b"a": b"small", b"f": b"".join(lines_of_text(10_000)), b"z": b"small too"}
    for name, data in files.items():
        plain.write(name, data)
    tree = plain.snapshot()
    plain.store.db.run("UPDATE packs SET data = x'00' WHERE rowid IN (1, 2)")
    with pytest.raises(MissingData, match="damaged"):
        read(plain.store, tree)
    assert plain.snapshot() == tree
    assert {name: read(plain.store, tree, name) for name in files} == files


def test_a_large_blob_of_the_first_release_is_read_kept_and_collected(plain):
    data = b"".join(lines_of_text(10_000))
    digest = sha256(data)
    first = migrations_in(plain.store.db.schema)[0]
    plain.close()
    plain.store_path = plain.store_path.with_name("old.db")
    with closing(sqlite3.connect(plain.store_path)) as old, old:
        old.executescript(f"{first.read_text()} PRAGMA user_version = 1")
        old.execute("INSERT INTO blobs VALUES (?, ?)", (digest.digest(), packs.compress(data)))
    plain.reopen()
    assert plain.store.read(digest.hexdigest()) == data
    plain.write("f", data)
    tree = plain.snapshot()
    plain.reopen()
    plain.store.collect(lambda: [tree])
    assert packed_bytes(plain.store) == read(plain.store, tree) == data
    plain.store.collect(list)
    assert packed_bytes(plain.store) == b""
