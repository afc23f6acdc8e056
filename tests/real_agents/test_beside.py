"""The person works in the folder while a real agent waits for permission, or runs a command."""

import json
import os
import sys
import time

import pytest

from ctxproxy.testing.model import Say, edit, shell, tool, write
from tests.support.agents import AGENTS, Terminal
from tests.support.project import CTXPROXY, eventually
from tests.support.turns import with_agents

pytestmark = pytest.mark.agents

SCRIPT = """\
import os, time
open("first.txt", "w").write("first")
while not os.path.exists("../go"):
    time.sleep(0.02)
open("last.txt", "w").write("last")
os.remove("notes.txt")
"""
MINE = {"src/lib.py": b"VALUE = 'mine'\n", "NOTES.md": b"mine\n"}


def by_hand(project, files):
    for path, content in files.items():
        project.write(path, content)
    time.sleep(0.5)


def test_edits_while_claude_code_asks_for_permission_stay(project, model, turns):
    project.write("generate.py", SCRIPT)
    project.write("long.py", "".join(f"line {number}\n" for number in range(9)))
    (project.root / "go").touch()
    before, kind = project.tree(), AGENTS["claude"]
    env = kind.prepare_home(project.home, project.dir)
    (project.home / ".claude" / "settings.json").write_text("{}")
    steps = [shell(f"{sys.executable} generate.py"), write("made.txt", "made")]
    model.on("Generate it.", *(Say(calls=[each]) for each in steps), Say("All generated."))
    with Terminal(
        [*CTXPROXY, "run", "--", "claude", "--permission-mode", "default"],
        project.dir,
        env | project.settings,
        rows=100,
    ) as terminal:
        terminal.wait_for("for shortcuts")
        terminal.type("Generate it.")
        terminal.wait_for("Do you want to proceed?")
        by_hand(project, MINE)
        terminal.press("Enter")
        terminal.wait_for("Do you want to create")
        by_hand(project, {"app.py": b"mine too\n"})
        terminal.press("Enter")
        terminal.wait_for("All generated.")
        assert turns.written() == ["first", "last", "made"]
        terminal.type("ctx rewind 1 --yes")
        assert "Your own changes are kept" in terminal.wait_for("takes it back")
    assert project.tree() == before | MINE | {"app.py": b"mine too\n"}


@with_agents()
def test_the_tests_and_a_slow_script(project, model, turns, kind):
    project.write("generate.py", SCRIPT)
    project.write("run_tests.sh", "touch ../testing; until [ -e ../tested ]; do sleep 0.02; done")
    before = project.tree()
    steps = [
        shell("sh run_tests.sh; cat app.py"),
        shell(f"{sys.executable} generate.py"),
        write("made.txt", "made\n"),
        edit("made.txt", "made", "edited"),
        shell("name=app.py; : > $name"),
    ]
    model.on("Work.", *(Say(calls=[each]) for each in steps), Say("Done."))
    with project.agent(kind) as agent:
        agent.start("Work.")
        eventually((project.root / "testing").exists, 120)
        by_hand(project, MINE)
        (project.root / "tested").touch()
        eventually((project.dir / "first.txt").exists)
        time.sleep(1)
        (project.root / "go").touch()
        agent.finish()
        assert (project.read("made.txt"), project.read("app.py")) == ("edited\n", "")
        project.ctx("rewind", "1", "--yes")
    assert project.tree() == before | MINE


def test_a_script_that_codex_leaves_running_and_waits_for(project, model, turns):
    project.write("generate.py", SCRIPT)
    before = project.tree()
    start = json.dumps({"cmd": f"{sys.executable} generate.py", "yield_time_ms": 500})
    waiting = shell("cat ../go-on; sleep 1")
    model.on("Work.", Say(calls=[tool("exec", f"text(await tools.exec_command({start}))")]), Say(calls=[waiting]))
    os.mkfifo(project.root / "go-on")
    with project.agent(AGENTS["codex"]) as agent:
        agent.start("Work.")
        with open(project.root / "go-on", "w"):
            (project.root / "go").touch()
            eventually(lambda: not (project.dir / "notes.txt").exists())
        agent.finish()
        project.ctx("rewind", "1", "--yes")
    assert project.tree() == before
