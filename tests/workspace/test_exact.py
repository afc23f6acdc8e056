"""After a rewind every path is what it was."""

import mmap
import os
import shutil
import socket
import time

import pytest

from ctxproxy.workspace import FolderChanged, summarize, unified_diff
from ctxproxy.workspace.snapshots import capture
from tests.workspace.kit import left, linux_only, permissions_enforced


def test_attributes_and_git_settings_change_no_byte(space, home):
    (home / ".gitconfig").write_text('[core]\nautocrlf=true\nsymlinks=false\n[filter "lfs"]\nrequired=true\n')
    space.git("init", "-q")
    space.write(".gitattributes", "* text=auto eol=crlf ident\nwide working-tree-encoding=UTF-16\nbig filter=lfs\n")
    files = {"lf": b"a\nb\n", "mixed": b"a\r\nb\nc\r", "id": b"$Id: x $", "wide": "é".encode("utf-16-le"), "big": b"\0"}
    for name, content in files.items():
        space.write(name, content)
    (space / "link").symlink_to("lf")
    state, tree = space.state(), space.snapshot()
    for name in (*files, "link"):
        (space / name).unlink()
    space.rewind(tree)
    assert space.state() == state


def test_modes_and_empty_folders(space):
    for name, mode in {"secret": 0o600, "run": 0o755, "setuid": 0o4755, "frozen": 0o444, "private/f": 0o640}.items():
        space.write(name, mode=mode)
    (space / "private").chmod(0o700)
    (space / "empty/inner").mkdir(parents=True)
    (space / "sticky").mkdir()
    (space / "sticky").chmod(0o1777)
    state, tree = space.state(), space.snapshot()
    for name in ("private", "empty"):
        shutil.rmtree(space / name)
    for name in ("secret", "run", "setuid", "frozen", "sticky"):
        (space / name).chmod(0o711)
    (space / "new/empty").mkdir(parents=True)
    assert space.apply(space.plan(tree)) == tree
    assert space.state() == state


def make(space, kind):
    path = space / "x"
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    if kind == "link":
        path.symlink_to("nowhere")
    elif kind != "nothing":
        space.write("x" if kind == "file" else "x/deep/f")


@pytest.mark.parametrize("then", ["file", "link", "folder", "nothing"])
def test_any_kind_replaces_any_other(space, then):
    for now in ("file", "link", "folder", "nothing"):
        make(space, then)
        state, tree = space.state(), space.snapshot()
        make(space, now)
        space.snapshot()
        space.rewind(tree)
        assert space.state() == state


@linux_only
def test_any_legal_name(space):
    space.git("init", "-q")
    names = [b"a\nb", b"\xff", b"-rf", b":!y", b"*", b"[a]", b"git~1", b".GIT/f", "公共.c".encode(), b" ", b"n" * 255]
    for name in names:
        space.write(name, "old\n")
    (space / ".gitmodules").symlink_to("-rf")
    state, tree = space.state(), space.snapshot()
    for name in names:
        space.write(name, "new\n")
    (space / ".gitmodules").unlink()
    plan = space.rewind(tree)
    assert space.state() == state
    printed = "".join(row.path for row in summarize(space.store, plan.edits)) + unified_diff(space.store, plan.edits)
    assert "公共.c".encode() in printed.encode()
    assert "\\xff" in printed


def test_a_rename_that_changes_only_case(space):
    space.write("Docs/README", "old")
    state, tree = space.state(), space.snapshot()
    (space / "Docs/README").rename(space / "Docs/readme")
    (space / "Docs").rename(space / "docs")
    space.rewind(tree)
    assert space.state() == state


def test_same_size_in_the_same_tick(space, monkeypatch):
    """With a clock so coarse that neither time moves."""
    tick = time.time_ns() + 10**12

    def coarse(status):
        return status.st_size, status.st_mode, tick, status.st_nlink, tick, status.st_ino

    monkeypatch.setattr("ctxproxy.workspace.snapshots.scan.stamp_of", coarse)
    monkeypatch.setattr(capture, "stamp_of", coarse)
    for number in range(10):
        space.write("f", str(number))
        assert space.store.read(space.store.entry(space.snapshot(), b"f").digest) == b"%d" % number


def test_same_size_with_mtime_put_back(space, settled):
    path = space.write("f", "one")
    status, tree = path.stat(), space.snapshot()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        time.sleep(0.005)
        space.write("f", "two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    space.rewind(tree)
    assert space.read("f") == "one"


def test_a_write_through_mmap_is_never_overwritten_unsaved(space, settled):
    space.write("db", "0000")
    tree = space.snapshot()
    with open(space / "db", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:1] = b"1"
        plan = space.plan(tree)
        view[:1] = b"2"
        with pytest.raises(FolderChanged):
            space.apply(plan)
        assert space.read("db") == "2000"
        space.reopen()
        saved = space.rewind(tree).edits[0].before
    assert (space.read("db"), space.store.read(saved.digest)) == ("0000", b"2000")


def test_files_that_need_no_change_are_not_touched(space):
    def marks():
        return [(s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, (space / "d/other", space / "quiet"))]

    for name in ("d/edited", "d/other", "quiet/f"):
        space.write(name)
    tree, before = space.snapshot(), marks()
    space.write("d/edited", "new")
    space.rewind(tree)
    assert marks() == before


def test_a_restored_file_is_newer_than_what_was_built_from_the_edit(space):
    os.utime(space.write("main.c", "old"), (0, 0))
    tree = space.snapshot()
    space.write("main.c", "new")
    built = space.write("../main.o").stat().st_mtime_ns
    space.rewind(tree)
    assert (space / "main.c").stat().st_mtime_ns >= built


def test_a_hard_link_is_broken_and_its_other_name_keeps_its_content(space, tmp_path):
    os.link(space.write("f", "old"), tmp_path / "outside")
    tree = space.snapshot()
    space.write("f", "new")
    space.rewind(tree)
    assert (space.read("f"), (tmp_path / "outside").read_text()) == ("old", "new")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_leaves_files_with_their_owner(plain):
    os.chown(plain.write("f", "old"), 0, 0)
    plain.write("gone/g")
    tree = plain.snapshot()
    shutil.rmtree(plain / "gone")
    try:
        os.chown(plain.write("f", "new"), 1234, 1234)
    except OSError:
        pytest.skip("no other user exists in this namespace")
    os.chown(plain.root, 4321, 4321)
    plain.rewind(tree)
    assert [(plain / name).stat().st_uid for name in ("f", "gone", "gone/g")] == [1234, 4321, 4321]


def test_fifos_and_sockets_are_skipped_and_never_block(space, monkeypatch):
    space.write("was-file")
    space.write("ignored")
    space.commit_all()
    tree = space.snapshot()
    (space / "was-file").unlink()
    for name in ("was-file", ".gitignore"):
        os.mkfifo(space / name)
    monkeypatch.chdir(space.root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    state = space.state()
    assert left(space.rewind(tree)) == dict.fromkeys((".gitignore", "socket", "was-file"), "special")
    assert space.state() == state


def test_unreadable_files_and_folders_are_skipped_not_stale(space):
    space.write("f", "old")
    space.write("d/g", "old")
    tree = space.snapshot()
    space.write("f", "new", mode=0)
    (space / "d").chmod(0)
    with permissions_enforced():
        assert space.skipped() == {"f": "unreadable", "d": "unreadable"}
        plan = space.rewind(tree)
        assert (plan.edits, left(plan)) == ([], {"f": "unreadable", "d": "unreadable"})
        (space / "d").chmod(0o755)
        assert space.captured() == {"d/g"}


def test_files_that_vanish_during_a_snapshot_are_absent(space, monkeypatch):
    for name in ("stays", "goes", "folder/f", "becomes-link"):
        space.write(name)
    real = os.listdir

    def list_then_change(path):
        names = real(path)
        if b"goes" in names:
            (space / "goes").unlink()
        elif path.endswith(b"folder"):
            monkeypatch.setattr(os, "listdir", real)
            shutil.rmtree(path)
            (space / "becomes-link").unlink()
            (space / "becomes-link").symlink_to("stays")
        return names

    monkeypatch.setattr(os, "listdir", list_then_change)
    entries = {path: entry.kind for path, entry in space.store.walk(space.snapshot()) if entry.kind != "dir"}
    assert entries == {b"stays": "file", b"becomes-link": "link"}


def test_a_file_past_the_size_limit_is_never_read_deleted_or_overwritten(space, reads):
    space.reopen(max_file_bytes=10)
    space.write("grows", "small")
    space.write("at-limit", "x" * 10)
    space.write("shrinks", "y" * 11)
    os.utime(space.write("rewritten", "z" * 11), (0, 0))
    tree = space.snapshot()
    for name, content in {"grows": "g" * 11, "new": "n" * 11, "shrinks": "s", "rewritten": "w" * 11}.items():
        space.write(name, content)
    state = space.state()
    assert left(space.rewind(tree)) == dict.fromkeys(("grows", "new", "rewritten", "shrinks"), "too-large")
    assert space.state() == state
    assert not {"new", "rewritten"} & set(reads)


def test_a_very_deep_folder_is_skipped_below_a_depth(space):
    space.write("d/" * 150 + "f")
    assert space.skipped() == {"/".join("d" * 101): "too-deep"}


@linux_only
def test_a_restored_file_keeps_the_attributes_of_the_one_that_it_replaces(plain):
    path = plain.write("f", "old", 0o640)
    try:
        os.setxattr(path, "user.tag", b"mine")
    except OSError:
        pytest.skip("this disk has no extended attributes")
    tree = plain.snapshot()
    plain.write("f", "new", 0o600)
    plain.rewind(tree)
    assert (path.read_text(), path.stat().st_mode & 0o777, os.getxattr(path, "user.tag")) == ("old", 0o640, b"mine")


@pytest.mark.parametrize("becomes", ["longer", "same size", "link", "fifo", "folder", "absent"])
def test_a_file_that_changes_between_the_scan_and_its_reading(plain, settled, monkeypatch, becomes):
    path, real = plain.write("f", "old"), capture._Reader.read
    plain.write("../outside", "out")
    makers = {"link": lambda: path.symlink_to("../outside"), "fifo": lambda: os.mkfifo(path), "folder": path.mkdir}
    texts = {"longer": b"longer", "same size": b"new", "link": b"../outside"}

    def change_then_read(reader, name):
        path.rename(plain / "../moved")
        if becomes != "absent":
            makers.get(becomes, lambda: path.write_bytes(texts[becomes]))()
        real(reader, name)

    with monkeypatch.context() as patch:
        patch.setattr(capture._Reader, "read", change_then_read)
        entry = plain.store.entry(plain.snapshot(), b"f")
    assert (plain.store.read(entry.digest) if entry and entry.digest else None) == texts.get(becomes)
