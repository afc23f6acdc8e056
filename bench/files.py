"""Snapshot and restore times as ratios to `git status`, and the store's disk use.

Usage: python bench/files.py [--quick]
"""

import argparse
import os
import platform
import random
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from ctxproxy.workspace import FileStore, Folder, plan_exact, restore, without_ignored
from ctxproxy.workspace.snapshots.capture import SETTLE_NS

IGNORE_RULES = """__pycache__/ *.py[cod] *.so build/ dist/ *.egg-info/ .eggs/ .tox/ .coverage .coverage.* htmlcov/
.pytest_cache/ .mypy_cache/ *.log .env .venv/ node_modules/ docs/_build/ /site *.swp *~ .DS_Store **/generated/*.c
!keep.log"""
GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Project:
    """A committed repository of Python text: ten files a folder, 3 KB a file on average."""

    def __init__(self, root: Path, count: int) -> None:
        self.root = root
        self._logging = False
        self._random = random.Random(count)
        sources = sorted(Path(os.__file__).parent.glob("*.py"))
        self._lines = [line for source in sources for line in source.read_bytes().splitlines(keepends=True)]
        self.files = [root / f"p{n // 1000}/m{n // 100 % 10}/s{n // 10 % 10}/f{n % 10}.py" for n in range(count)]
        for number, file in enumerate(self.files):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b"# %d\n" % number + self._text(1 + int(self._random.expovariate(1 / 84))))
        (root / ".gitignore").write_text("\n".join(IGNORE_RULES.split()))
        (root / "debug.log").touch()
        # Neither git nor ctxproxy trusts the stamp of a file this young, which would slow both.
        time.sleep(SETTLE_NS / 1e9)
        self.git("init")
        self.git("add", "-A")
        self.git("-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0", "commit", "-qm", "all")
        os.sync()

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.root, env=GIT_ENVIRONMENT, check=True, capture_output=True)

    def edit_three(self) -> None:
        for file in self._random.sample(self.files, 3):
            file.write_bytes(file.read_bytes() + self._text(5))
        if self._logging:
            with (self.root / "debug.log").open("ab") as log:
                log.write(self._text(280))

    def add_ignored(self) -> None:
        """What a working copy gathers: settings, a database, results, a data set and dependencies."""
        with (self.root / ".gitignore").open("a") as rules:
            rules.write("\n*.db\ndata/\n")
        (self.root / ".env").write_text("KEY=1\n")
        with closing(sqlite3.connect(self.root / "dev.db")) as db, db:
            db.execute("CREATE TABLE t (x)")
            db.executemany("INSERT INTO t VALUES (?)", [(self._text(84),) for _ in range(300)])
        for folder, count in (("data/results", 200), ("data/images", 5_000), ("node_modules/p", 5_000)):
            (self.root / folder).mkdir(parents=True)
            for number in range(count):
                (self.root / folder / f"{number}.txt").write_bytes(self._text(84))
        time.sleep(SETTLE_NS / 1e9)

    def start_log(self) -> None:
        (self.root / "debug.log").write_bytes(self._text(84) * 300)
        self._logging = True

    def _text(self, lines: int) -> bytes:
        start = self._random.randrange(len(self._lines) - lines)
        return b"".join(self._lines[start : start + lines])


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@contextmanager
def opened(root: Path, store_path: Path) -> Iterator[Folder]:
    with closing(FileStore(store_path)) as store, closing(Folder(root, store)) as folder:
        yield folder


def time_rounds(project: Project, state: Path, rounds: int) -> dict[str, list[float]]:
    """Each method has a store of its own, so that none finds its work done by another."""
    with opened(project.root, state / "watch.db") as watched, opened(project.root, state / "scan.db") as scanned:
        watched.watch()
        watched.snapshot()
        scanned.snapshot()

        def cold_scan() -> str:
            with opened(project.root, state / "cold.db") as folder:
                return folder.snapshot()

        def rewind(target: str) -> None:
            with opened(project.root, state / "cold.db") as folder:
                plan = plan_exact(folder, folder.snapshot(full=True), target)
                result = restore(folder, plan.edits, tag="bench", commit=lambda tree: None)
                assert plan.edits and not without_ignored(folder.store.diff(target, result))

        cold_scan()
        methods: dict[str, Callable[[], object]] = {
            "git status": lambda: project.git("status"),
            "snapshot, watcher" if watched.watching else "snapshot, no watcher here": watched.snapshot,
            "snapshot, scan": scanned.snapshot,
            "snapshot, scan from the stored stat cache": cold_scan,
        }
        times: dict[str, list[float]] = {name: [] for name in (*methods, "rewind: scan, plan, restore, scan")}
        order = random.Random(0)
        for _ in range(rounds):
            project.edit_three()
            for name in order.sample(list(methods), len(methods)):
                times[name].append(seconds(methods[name]))
            assert watched.snapshot() == scanned.snapshot()
            tree = cold_scan()
            project.edit_three()
            times["rewind: scan, plan, restore, scan"].append(seconds(partial(rewind, tree)))
            watched.snapshot()
        return times


def time_first(project: Project, state: Path, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"git status": [], "first snapshot": []}
    for number in range(rounds):
        times["git status"].append(statistics.median(seconds(lambda: project.git("status")) for _ in range(3)))
        with opened(project.root, state / f"first{number}.db") as folder:
            folder.watch()
            times["first snapshot"].append(seconds(folder.snapshot))
    return times


def disk_use(project: Project, state: Path, steps: int) -> tuple[int, int]:
    with opened(project.root, state / "disk.db") as folder:
        folder.watch()
        trees = [folder.snapshot()]
        folder.store.collect(lambda: trees)
        first = folder.store.size()
        for _ in range(steps):
            project.edit_three()
            trees.append(folder.snapshot())
        folder.store.collect(lambda: trees)
        return first, folder.store.size()


def print_ratios(times: dict[str, list[float]]) -> None:
    for name, taken in times.items():
        ratios = [ours / git for ours, git in zip(taken, times["git status"], strict=True)]
        low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
        spread = f"{low:.3f} to {high:.3f}"
        print(f"  {name:<44}{statistics.median(taken) * 1000:>9.1f} ms{middle:>9.3f} × git status ({spread})")


def report(project: Project, case: str, rounds: int, steps: int) -> None:
    print(f"\n{len(project.files):,} files, {case}; after a three-file edit, median and quartiles of {rounds} rounds")
    with tempfile.TemporaryDirectory(prefix="ctxproxy-bench-") as scratch:
        print_ratios(time_first(project, Path(scratch), rounds // 3 + 1))
        print_ratios(time_rounds(project, Path(scratch), rounds))
        first, last = disk_use(project, Path(scratch), steps)
    growth = (last - first) / steps / 1000
    print(f"  store: {first / 1e6:.1f} MB at first, {last / 1e6:.1f} MB after {steps} steps ({growth:.1f} KB a step)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="5,000 files only, with fewer rounds and steps")
    quick = parser.parse_args().quick
    git_version = subprocess.check_output(["git", "--version"], text=True).strip()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, {git_version}")
    for count in (5_000,) if quick else (5_000, 50_000):
        with tempfile.TemporaryDirectory(prefix="ctxproxy-bench-") as scratch:
            project = Project(Path(scratch, "project"), count)
            measure = partial(report, project, rounds=5 if quick else 15, steps=100 if quick else 500)
            measure(f"{sum(file.stat().st_size for file in project.files) / 1e6:.0f} MB")
            if count == 5_000:
                project.add_ignored()
                measure("with ignored files")
                project.start_log()
                measure("with ignored files and a growing log")


if __name__ == "__main__":
    main()
