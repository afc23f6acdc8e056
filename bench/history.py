"""`blame` against `git blame` on as many versions, and the runs that `bisect` needs.

The versions are a file of Python's standard library, of which each step of an agent changes one line and adds another.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import ctxproxy
from ctxproxy.config import Settings
from ctxproxy.demo.agent import Agent
from ctxproxy.launch.running import proxy_for
from ctxproxy.network import Network
from ctxproxy.recording import Client
from ctxproxy.state.app import App
from ctxproxy.testing.model import Say, ScriptedModel, tool

_STEPS_IN_A_SESSION = 10
_BISECT_STEPS = 60


@contextmanager
def recording(folder: Path, home: Path) -> Iterator[Callable[[list[str]], None]]:
    """Gives a function that has an agent run shell commands through the proxy, one in each step."""
    with ScriptedModel() as model, closing(App(Settings(home, terminal_notify=False))) as app:
        network = Network([f"api.anthropic.com={model.url}"], environ={})

        def work(commands: list[str]) -> None:
            prompt = f"Task {os.urandom(4).hex()}."
            steps = [Say(calls=[tool("Bash", {"command": each})], thinking=False) for each in commands]
            model.on(prompt, *steps, Say("Done.", thinking=False))
            with closing(Agent(folder, run.variables)) as agent:
                agent.say(prompt)

        with proxy_for(app, network, Client("bench", str(folder))) as run:
            yield work


def versions(count: int) -> list[str]:
    chance, lines = random.Random(1), Path(argparse.__file__).read_text().splitlines(keepends=True)
    found = ["".join(lines)]
    for number in range(count):
        at = chance.randrange(len(lines))
        lines[at : at + 1] = [f"{lines[at].rstrip()}  # {number}\n", f"value_{number} = {number}\n"]
        found.append("".join(lines))
    return found


def cpu_ms(action: Callable[[], object], repeats: int) -> float:
    """The median, of this process and its children."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(repeats):
        began = used()
        action()
        times.append(used() - began)
    return 1000 * statistics.median(times)


def run_in(folder: Path, home: Path, *argv: str) -> bytes:
    variables = {"PATH": os.environ["PATH"], "HOME": str(home.parent), "CTXPROXY_HOME": str(home)}
    return subprocess.run(argv, cwd=folder, env=variables, check=True, capture_output=True).stdout


def measure_blame(root: Path, count: int, repeats: int) -> None:
    folder, repository, home, texts = root / "work", root / "git", root / "state", versions(count)
    for each in (folder, repository, root / "versions"):
        each.mkdir()
    (folder / "module.py").write_text(texts[0])
    run_in(repository, home, "git", "init", "-q")
    for number, text in enumerate(texts):
        (root / "versions" / str(number)).write_text(text)
        (repository / "module.py").write_text(text)
        run_in(repository, home, "git", "add", "module.py")
        run_in(
            repository, home, "git", "-c", "user.name=a", "-c", "user.email=a@b.invalid", "commit", "-qm", str(number)
        )
    commands = [f"cp ../versions/{number} module.py" for number in range(1, count + 1)]
    with recording(folder, home) as work:
        for first in range(0, count, _STEPS_IN_A_SESSION):
            work(commands[first : first + _STEPS_IN_A_SESSION])

    def in_process() -> list[str | None]:
        with ctxproxy.open(folder, home=home) as opened:
            return [line["frame"] for line in opened.blame("module.py")]

    ours = in_process()
    commits = [row.split()[0] for row in run_in(repository, home, "git", "blame", "-sl", "module.py").splitlines()]
    is_same = len(set(zip(ours, commits, strict=True))) == len(set(ours)) == len(set(commits))
    command = [sys.executable, "-m", "ctxproxy"]
    git = cpu_ms(lambda: run_in(repository, home, "git", "blame", "module.py"), repeats)
    print(f"Blame of {len(ours):,} lines with {count} versions. CPU time, median of {repeats}.")
    print(f"It groups the lines {'as git does' if is_same else 'DIFFERENTLY from git'}.")
    for name, spent in {
        "git blame, the whole command": git,
        "ctxproxy blame, the whole command": cpu_ms(
            lambda: run_in(folder, home, *command, "blame", "module.py"), repeats
        ),
        "  its start-up alone (ctxproxy ops)": cpu_ms(lambda: run_in(folder, home, *command, "ops"), repeats),
        "  open() and blame() in Python": cpu_ms(in_process, repeats),
    }.items():
        print(f"{name:<38}{spent:>6.0f} ms {spent / git:>5.1f} x git")


def measure_bisect(root: Path, breaks: range) -> None:
    folder, home = root / "steps", root / "state"
    folder.mkdir()
    with recording(folder, home) as work:
        work([f"touch {step}" for step in range(1, _BISECT_STEPS + 1)])
    runs, counter = [], root / "runs"
    with ctxproxy.open(folder, home=home) as opened:
        for step in breaks:
            counter.write_text("")
            found = opened.bisect(f"echo >> {counter}; test ! -e {step}")
            if found["ref"] != f"1.{step}":
                raise SystemExit(f"The break was at step 1.{step}, and bisect said {json.dumps(found)}")
            runs.append(len(counter.read_text()))
    print(
        f"\nBisect over {_BISECT_STEPS} steps found each of {len(runs)} breaks, in {min(runs)} to {max(runs)} runs of"
        " the check."
    )


if __name__ == "__main__":
    is_quick = "--quick" in sys.argv
    with tempfile.TemporaryDirectory() as scratch:
        measure_blame(Path(scratch).resolve(), 100 if is_quick else 500, 3 if is_quick else 5)
        measure_bisect(Path(scratch).resolve(), range(1, _BISECT_STEPS + 1, 12 if is_quick else 1))
