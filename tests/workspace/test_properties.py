"""Random file operations, rewinds and undos, against whole-tree readings of the disk."""

import os
import random
import shutil
import stat

import pytest

from ctxproxy.workspace import Change, Choices, is_within, plan_take_back
from ctxproxy.workspace.snapshots import capture
from tests.workspace.kit import Space, seeds

NAMES = [b"a", b"b", b"a.b", b"a b", b"\n", "é".encode()]


@pytest.fixture(autouse=True)
def _stamps_settle_quickly(monkeypatch):
    """Still longer than a tick of the clock, and short enough that the stat cache takes part."""
    monkeypatch.setattr(capture, "SETTLE_NS", 20_000_000)


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def random_path(rng, top, names):
    """A path whose parent is a real folder."""
    path = top / os.fsdecode(rng.choice(names))
    while path.is_dir() and not path.is_symlink() and rng.random() < 0.8:
        path /= os.fsdecode(rng.choice(names))
    return path


def operate(rng, top, names=NAMES):
    path = random_path(rng, top, names)
    action = rng.choice(["write"] * 4 + ["folder"] * 3 + ["remove", "link", "chmod", "move", "move"])
    if action == "chmod":
        if path.exists() and not path.is_symlink():
            path.chmod(rng.choice([0o700, 0o755, 0o750] if path.is_dir() else [0o600, 0o644, 0o755]))
    elif action == "move":
        target = random_path(rng, top, names)
        if os.path.lexists(path) and not target.is_relative_to(path) and not path.is_relative_to(target):
            remove(target)
            path.rename(target)
    else:
        if not (action == "write" and path.is_file() and not path.is_symlink()):
            remove(path)
        if action == "write":
            path.write_bytes(rng.randbytes(rng.choice([0, 4, 4, 300])))
        elif action == "folder":
            (path / os.fsdecode(rng.choice(names))).mkdir(parents=True)
        elif action == "link":
            path.symlink_to(rng.choice(["a", "..", "missing"]))


def stored_state(store, tree):
    kinds = {"file": stat.S_IFREG, "dir": stat.S_IFDIR}
    return {
        path: (
            kinds[entry.kind] | entry.mode if entry.kind in kinds else "link",
            entry.digest and store.read(entry.digest),
        )
        for path, entry in store.walk(tree)
    }


def comparable(state):
    return {
        path: ("link" if stat.S_ISLNK(mode) else mode, "" if content is None else content)
        for path, (mode, content) in state.items()
    }


SEEDS = seeds(int(os.environ.get("WORKSPACE_SEEDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_rewinds_and_undos_give_back_whole_trees(space, seed):
    rng = random.Random(seed)
    history = [(space.snapshot(), space.state())]
    for _ in range(60):
        for _ in range(rng.randint(1, 6)):
            operate(rng, space.root)
        now, state = space.snapshot(), space.state()
        assert stored_state(space.store, now) == comparable(state)
        history.append((now, state))
        if rng.random() < 0.3:
            target, wanted = rng.choice(history)
            after = space.apply(space.plan(target))
            assert (after, space.state()) == (target, wanted)
            if rng.random() < 0.5:
                space.apply(space.plan_back(space.store.diff(now, after)))
                assert space.state() == state
        if rng.random() < 0.1:
            history = rng.sample(history, min(len(history), 5))
            space.reopen()
            space.store.collect(lambda history=history: [tree for tree, _ in history])


@pytest.mark.parametrize("seed", SEEDS)
def test_taking_back_one_writer_keeps_the_other(space, seed):
    rng = random.Random(seed)
    agent, person = NAMES[:3], NAMES[3:]

    def part(names):
        return {path: value for path, value in space.state().items() if path.split(b"/")[0] in names}

    for _ in range(6):
        start, changes = part(agent), []
        for _ in range(5):
            with space.step(changes):
                for _ in range(3):
                    operate(rng, space.root, agent)
            operate(rng, space.root, person)
        theirs = part(person)
        space.apply(space.plan_back(changes))
        assert space.state() == start | theirs
        for _ in range(5):
            operate(rng, space.root, agent)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_plan_can_be_applied_and_undone_and_harms_nothing_skipped(watched, seed):
    """Two writers on the same paths, with ignore rules and sizes that keep changing what is captured."""
    rng = random.Random(seed)
    watched.reopen(max_file_bytes=100, max_ignored_bytes=12)
    scanner = Space(watched.root, watched.store_path)
    for _ in range(15):
        changes = []
        for _ in range(4):
            with watched.step(changes if rng.random() < 0.7 else []):
                for _ in range(3):
                    operate(rng, watched.root)
                if rng.random() < 0.3:
                    watched.write(".gitignore", rng.choice(["", "b\n", "a.b/\n", "/a/*\n!/a/a\n"]))
        now, before = watched.snapshot(), watched.state()
        # A new process, which learns from the stat cache what the budget has chosen.
        scanner.reopen(max_file_bytes=100, max_ignored_bytes=12)
        assert scanner.snapshot() == now
        only = [rng.choice(NAMES) + b"/" + rng.choice(NAMES)] if rng.random() < 0.2 else []
        plan = plan_take_back(watched.folder, now, changes, Choices(only))
        plan.conflicts.clear()
        watched.apply(plan)
        after, edited = watched.state(), {edit.path for edit in plan.edits if not edit.source}
        moves = {edit.source: edit.path for edit in plan.edits if edit.source}
        differing = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        assert {path for path in differing if not is_within(path, [*moves, *moves.values()])} == edited
        assert all(before[source] == after[path] for source, path in moves.items())
        assert not any((entry := watched.store.entry(now, path)) and entry.reason for path in edited)
        if rng.random() < 0.5 and not moves:
            plan.edits[:] = [Change(edit.path, edit.after, edit.before) for edit in plan.edits]
            watched.apply(plan)
            assert watched.state() == before
    scanner.close()
