"""`blame` against `git blame` on as many versions, and the runs that `bisect` needs.

The files are from Python's standard library. Each step of an agent changes one line of each, and adds another.
"""

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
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
_FILES = {"long.py": 2500, "short.py": 100}
"""With their lines at the start."""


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


def versions(length: int, count: int) -> list[str]:
    chance, lines = random.Random(1), Path(argparse.__file__).read_text().splitlines(keepends=True)[:length]
    found = ["".join(lines)]
    for number in range(count):
        at = chance.randrange(len(lines))
        lines[at : at + 1] = [f"{lines[at].rstrip()}  # {number}\n", f"value_{number} = {number}\n"]
        found.append("".join(lines))
    return found


def cpu_ms(action: Callable[[], object]) -> float:
    """Of this process and its children."""

    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    action()
    return (used() - before) * 1000


def run_in(folder: Path, home: Path, *argv: str) -> bytes:
    variables = {"PATH": os.environ["PATH"], "HOME": str(home.parent), "CTXPROXY_HOME": str(home)}
    return subprocess.run(argv, cwd=folder, env=variables, check=True, capture_output=True).stdout


def make_histories(root: Path, count: int) -> None:
    """The same versions of each file: as commits in `git`, and as an agent's steps in `work`."""
    home, texts = root / "state", {name: versions(length, count) for name, length in _FILES.items()}
    for number in range(count + 1):
        (version := root / "versions" / str(number)).mkdir(parents=True)
        for name in _FILES:
            (version / name).write_text(texts[name][number])
        shutil.copytree(version, root / "git", dirs_exist_ok=True)
        for words in (["init", "-q"],) * (number == 0) + (["add", "."], ["commit", "-qm", str(number)]):
            run_in(root / "git", home, "git", "-c", "user.name=a", "-c", "user.email=a@b.invalid", *words)
    shutil.copytree(root / "versions" / "0", root / "work")
    commands = [f"cp ../versions/{number}/* ." for number in range(1, count + 1)]
    with recording(root / "work", home) as work:
        for first in range(0, count, _STEPS_IN_A_SESSION):
            work(commands[first : first + _STEPS_IN_A_SESSION])


def measure_blame(root: Path, name: str, repeats: int) -> None:
    folder, repository, home = root / "work", root / "git", root / "state"

    def in_process() -> list[str | None]:
        with ctxproxy.open(folder, home=home) as opened:
            return [line["frame"] or line["author"] for line in opened.blame(name)]

    def command(*words: str) -> bytes:
        return run_in(folder, home, sys.executable, "-m", "ctxproxy", *words)

    ours = in_process()
    commits = [row.split()[0] for row in run_in(repository, home, "git", "blame", "-sl", name).splitlines()]
    is_same = "you" not in ours and len(set(zip(ours, commits, strict=True))) == len(set(ours)) == len(set(commits))
    print(f"\n{name}: {len(ours):,} lines, credited {'as git credits them' if is_same else 'DIFFERENTLY from git'}.")
    actions = {
        "git blame, the whole command": lambda: run_in(repository, home, "git", "blame", name),
        "ctxproxy blame, the whole command": lambda: command("blame", name),
        "  start-up alone (ctxproxy ops)": lambda: command("ops"),
        "  open() and blame() in Python": in_process,
    }
    # A ratio is taken within each round, since the machine's speed drifts.
    rounds = [[cpu_ms(action) for action in actions.values()] for _ in range(repeats)]
    for at, title in enumerate(actions):
        spent = statistics.median(each[at] for each in rounds)
        ratio = statistics.median(each[at] / each[0] for each in rounds)
        print(f"{title:<36}{spent:>6.0f} ms {ratio:>5.1f} x git")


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
        top, steps = Path(scratch).resolve(), 100 if is_quick else 500
        make_histories(top, steps)
        print(f"Blame with {steps} versions. CPU time, median of 11.")
        for file in _FILES:
            measure_blame(top, file, 11)
        measure_bisect(top, range(1, _BISECT_STEPS + 1, 12 if is_quick else 1))
