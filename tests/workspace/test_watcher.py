"""With the watcher on, a snapshot looks only where something happened, and equals a scan."""

import errno
import mmap
import os
import shutil
from pathlib import Path

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.snapshots import capture
from ctxproxy.workspace.snapshots.watcher import is_shared
from tests.workspace.kit import Space


def assert_exact(space):
    tree = space.snapshot()
    fresh = Space(space.root, space.store_path.with_name("fresh.db"))
    assert tree == fresh.snapshot()
    fresh.close()


def test_only_touched_folders_are_listed(watched, monkeypatch):
    for name in ("a/b/f", "a/c/f", "d/f"):
        watched.write(name)
    watched.commit_all()
    watched.snapshot()
    listed, real = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(os.path.basename(path)) or real(path))
    watched.git("commit", "--allow-empty", "-qm", "more")
    watched.write("a/b/f", "new")
    watched.snapshot()
    assert listed == [b"b"]
    watched.folder.snapshot(full=True)
    assert len(listed) == 6


def test_new_moved_and_replaced_folders(watched, tmp_path):
    watched.snapshot()
    watched.write("a/b/c/.idea/x~")
    assert_exact(watched)
    watched.write("../elsewhere/in/f")
    (tmp_path / "elsewhere").rename(watched / "a/moved")
    assert_exact(watched)
    (watched / "a").rename(watched / "z")
    watched.write("a/moved/in/other")
    assert_exact(watched)
    watched.write(b"z/moved/in/\xff")
    assert_exact(watched)
    shutil.rmtree(watched / "z/moved")
    watched.write("z/moved/in/f", "again")
    assert_exact(watched)
    watched.write("z/moved/in/f", "and again")
    assert_exact(watched)


def test_the_workspace_itself_replaced(watched):
    watched.write("d/f")
    watched.snapshot()
    shutil.rmtree(watched.root)
    with pytest.raises(CtxproxyError, match="Check that the folder exists"):
        watched.snapshot()
    watched.write("d/g")
    assert_exact(watched)
    watched.write("d/h")
    assert_exact(watched)


def test_an_overflow_of_events_leads_to_a_scan(watched):
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if capacity > 100_000:
        pytest.skip("the queue is too long to fill quickly")
    noisy = [watched.write("noise/a"), watched.write("noise/b")]
    watched.write("quiet/f")
    watched.snapshot()
    for number in range(capacity + 1):
        os.utime(noisy[number % 2])
    watched.write("quiet/f", "its event is lost")
    assert_exact(watched)


def test_ignored_folders_and_git_take_no_watches(watched, tmp_path):
    watched.write("node_modules/a/b/f")
    watched.write("src/f")
    (watched / "link").symlink_to(tmp_path)
    watched.commit_all()
    watched.git("rm", "-rq", "--cached", "node_modules")
    watched.snapshot()
    watched.write(".gitignore", "node_modules\n")
    watched.folder.snapshot(full=True)
    watches = Path(f"/proc/self/fdinfo/{watched.folder._watcher._inotify.fileno()}").read_text()
    assert watches.count("inotify wd:") == 2


def test_running_out_of_watches_falls_back_to_scanning(watched, monkeypatch):
    def refuse(path, mask):
        raise OSError(errno.ENOSPC, "No space left on device")

    watched.snapshot()
    monkeypatch.setattr(watched.folder._watcher._inotify, "add_watch", refuse)
    watched.write("d/f")
    watched.snapshot()
    watched.write("d/f", "new")
    assert not watched.folder.watching
    assert_exact(watched)


def test_a_write_through_a_hard_link_changes_both_names(watched):
    watched.write("b/other")
    os.link(watched.write("a/f"), watched / "b/f")
    watched.snapshot()
    watched.write("a/f", "new")
    assert_exact(watched)


def test_a_write_through_mmap_is_seen_when_the_file_closes(watched, settled):
    with open(watched.write("db", "0000"), "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:1] = b"1"
        watched.snapshot()
        view[:1] = b"2"
    assert_exact(watched)


def test_a_failed_snapshot_loses_no_event(watched, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.EMFILE, "Too many open files")

    watched.write("d/f")
    watched.snapshot()
    watched.write("d/f", "new")
    with monkeypatch.context() as patch, pytest.raises(CtxproxyError, match="Too many open files"):
        patch.setattr(capture, "read_exactly", fail)
        watched.snapshot()
    assert_exact(watched)


def test_network_file_systems_are_not_watched():
    mounts = b"/dev/a / ext4 rw\nhost:/x /mnt/my\\040share nfs4 rw\ntmpfs /mnt/my\\040share/tmp tmpfs rw\n"
    roots = (b"/mnt/my share/project", b"/mnt", b"/mnt/my share/tmp/project", b"/mnt/my shared")
    assert [is_shared(root, mounts) for root in roots] == [True, True, False, False]
