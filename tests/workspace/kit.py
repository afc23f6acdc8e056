"""A workspace to play in, and views of the disk that owe nothing to the code under test."""

import ctypes
import os
import shutil
import signal
import stat
import subprocess
import sys
import traceback
from contextlib import contextmanager

import pytest

from ctxproxy.workspace import Choices, FileStore, Folder, Limits, is_ignored, plan_exact, plan_take_back, restore

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def seeds(count):
    """The quick suite runs only the first."""
    return [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, count))]


class Space:
    def __init__(self, root, store_path, watch=False):
        root.mkdir(exist_ok=True)
        self.root, self.store_path, self.watch = root, store_path, watch
        self.store = self.folder = None
        self.reopen()

    def reopen(self, **limits):
        """As a new process would find it."""
        self.close()
        self.store = FileStore(self.store_path)
        self.folder = Folder(self.root, self.store, Limits(**limits))
        if self.watch:
            self.folder.watch()

    def close(self):
        if self.folder:
            self.folder.close()
            self.store.close()
            self.folder = None

    def __truediv__(self, name):
        return self.root / os.fsdecode(name)

    def write(self, name, content="x", mode=None):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            path.chmod(mode)
        return path

    def read(self, name):
        return (self / name).read_text()

    def git(self, *arguments, cwd=""):
        return git(self / cwd, *arguments)

    def commit_all(self, cwd=""):
        self.git("init", "-q", cwd=cwd)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", "work", "--allow-empty", cwd=cwd)

    def snapshot(self):
        return self.folder.snapshot()

    def captured(self, ignored=False):
        files = [(path, entry) for path, entry in self.store.walk(self.snapshot()) if entry.kind in ("file", "link")]
        return {os.fsdecode(path) for path, entry in files if entry.ignored == ignored}

    def ignored(self):
        """The outermost paths that are ignored, be they captured or not."""
        found = {os.fsdecode(path) for path, entry in self.store.walk(self.snapshot()) if is_ignored(entry)}
        return {path for path in found if os.path.dirname(path) not in found}

    def skipped(self):
        entries = self.store.walk(self.snapshot())
        return {os.fsdecode(path): entry.detail or entry.reason for path, entry in entries if entry.reason}

    @contextmanager
    def step(self, changes):
        """Adds what happens inside to `changes`."""
        before = self.snapshot()
        yield
        changes += self.store.diff(before, self.snapshot())

    def plan(self, target, only=()):
        return plan_exact(self.folder, self.folder.snapshot(full=True), target, Choices(only))

    def plan_back(self, changes, only=()):
        return plan_take_back(self.folder, self.folder.snapshot(full=True), changes, Choices(only))

    def apply(self, plan):
        assert plan.conflicts == []
        return restore(self.folder, plan.edits, tag="test", commit=lambda tree: None)

    def rewind(self, target, only=()):
        plan = self.plan(target, only)
        self.apply(plan)
        return plan

    def state(self):
        return disk_state(self.root)


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "gc.auto=0", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, check=True, capture_output=True).stdout


def disk_state(root, with_git=False):
    state = {}
    for folder, folders, files in os.walk(bytes(root)):
        if not with_git:
            folders[:], files = ([name for name in names if name != b".git"] for names in (folders, files))
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            state[os.path.relpath(path, bytes(root))] = mode, content
    return state


def left(plan):
    return {os.fsdecode(item.path): item.reason for item in plan.left}


def gone(plan):
    return {os.fsdecode(item.path): item.reason for item in plan.left if item.gone}


def in_child(work):
    """Starts `work` in a forked process, which must open its own store."""
    pid = os.fork()
    if pid == 0:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return pid


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


_WRITES = {"rename", "unlink", "mkdir", "rmdir", "symlink", "fchmod", "write", "executemany", "executescript"}


def die_at_write(number, calls=_WRITES):
    """Sends this process SIGKILL just before or after a call that changes the disk, at the given count of those."""
    seen = 0

    def count(frame, event, function):
        nonlocal seen
        if event in ("c_call", "c_return") and function.__name__ in calls:
            seen += 1
            if seen == number:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)


def was_killed(work):
    code = exit_code(in_child(work))
    assert code in (0, -signal.SIGKILL)
    return code != 0


@contextmanager
def permissions_enforced():
    """Root gives up, for a while, the capabilities that let it past a file's mode."""
    if os.geteuid() != 0:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root passes every permission check")
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective, dac_override, dac_read_search = sets[0], 1 << 1, 1 << 2
    sets[0] &= ~(dac_override | dac_read_search)
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


def every_kind_of_edit(space):
    """Gives the earlier tree and the state that it stands for."""
    for name in ("edited", "deleted", "mode", "to-folder", "to-file/deep/f", "private/f"):
        space.write(name, "old " + name)
    (space / "link").symlink_to("edited")
    (space / "private").chmod(0o700)
    tree, state = space.snapshot(), space.state()
    for name in ("deleted", "to-folder", "link"):
        (space / name).unlink()
    shutil.rmtree(space / "to-file")
    for name in ("edited", "link", "to-folder/f", "to-file", "added/f"):
        space.write(name, "new " + name)
    (space / "mode").chmod(0o755)
    (space / "private").chmod(0o755)
    return tree, state
