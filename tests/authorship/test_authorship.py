"""The person works beside the agent's tools. A rewind takes all of the agent's work, and none of theirs."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from ctxproxy.testing.model import Say, read, shell, write
from tests.support.project import eventually
from tests.support.talkers import Anthropic

# No rule knows what this does. It works until the file `go` appears beside the workspace.
SCRIPT = """\
import os, sys, time
open("first.txt", "w").write("first")
while not os.path.exists("../go"):
    time.sleep(0.02) if len(sys.argv) == 1 else open("../pipe").read()
open("last.txt", "w").write("last")
os.remove("notes.txt")
"""
GENERATE = f"{sys.executable} generate.py"


def asked(live, *calls, agent=None):
    """An agent that has the model's calls, and has not run them yet."""
    agent = agent or live.start()
    prompt = f"Work, number {len(live.model.calls)}."
    live.model.on(prompt, Say(calls=calls), Say("Done."))
    agent.type(prompt)
    agent.ask()
    return agent


def finish(agent, outputs=None):
    agent.report(outputs or agent.run_tools())
    agent.work()


def by_hand(live, **files):
    """Nobody saves a file and presses a key in the same instant."""
    time.sleep(0.1)
    for path, content in (files or {"src/lib.py": "VALUE = 'mine'\n", "NOTES.md": "mine\n"}).items():
        live.write(path, content)
    time.sleep(0.3)


def with_mine(tree):
    return tree | {"src/lib.py": b"VALUE = 'mine'\n", "NOTES.md": b"mine\n"}


@contextmanager
def tools_running(live, agent, sign):
    with ThreadPoolExecutor(1) as pool:
        outputs = pool.submit(agent.run_tools)
        try:
            eventually((live.dir / sign).exists)
            yield
        finally:
            (live.root / "go").touch()
    finish(agent, outputs.result())


@pytest.fixture
def scripted(live):
    live.write("generate.py", SCRIPT)
    return live


@pytest.mark.parametrize("watcher", [True, False])
@pytest.mark.slow
def test_edits_during_a_wait_for_permission_stay(scripted, watcher, monkeypatch):
    if not watcher:
        monkeypatch.setattr("ctxproxy.workspace.snapshots.watcher.Watcher.start", lambda root: None)
    live, before = scripted, scripted.tree()
    (live.root / "go").touch()
    agent = asked(live, shell(GENERATE))
    by_hand(live)
    finish(agent)
    assert "NOTES.md, src/lib.py" in live.warnings("1")["your-edits"]
    assert [each["path"] for each in live.json("diff", "1")] == ["first.txt", "last.txt", "notes.txt"]
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


@pytest.mark.slow
def test_under_serve_too(project):
    project.write("generate.py", SCRIPT)
    (project.root / "go").touch()
    before = project.tree()
    with project.serve():
        agent = asked(project, shell(GENERATE), agent=Anthropic(project.dir, project.json("env")))
        by_hand(project)
        finish(agent)
        agent.http.close()
        project.ctx("rewind", "1", "--yes")
    assert project.tree() == with_mine(before)


def test_a_command_too_quick_to_see_is_the_agents(live):
    before = live.tree()
    agent = asked(live, shell("name=app.py; : > $name"))
    by_hand(live)
    finish(agent)
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


def test_an_edit_to_the_very_file_that_the_command_then_deletes_comes_back(live):
    agent = asked(live, shell("rm -r src"))
    by_hand(live)
    finish(agent)
    live.ctx("rewind", "1", "--yes")
    assert live.read("src/lib.py") == "VALUE = 'mine'\n"


def test_what_a_command_moved_or_deleted_is_its_own_although_no_file_has_its_time(live, monkeypatch):
    monkeypatch.setattr("ctxproxy.workspace.snapshots.watcher.Watcher.start", lambda root: None)
    live.settings["CTXPROXY_MAX_FILE_BYTES"] = "1000"
    live.write("src/deep/large.bin", "x" * 2000)
    before = live.tree()
    agent = asked(live, shell("to=lib; mv src $to; rm app.py"))
    outputs = agent.run_tools()
    by_hand(live, **{"NOTES.md": "mine"})
    finish(agent, outputs)
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == before | {"NOTES.md": b"mine"}


def test_an_edit_to_the_very_file_that_the_tool_then_writes_comes_back(live):
    agent = asked(live, write("src/lib.py", "VALUE = 'the agent'\n"))
    by_hand(live)
    finish(agent)
    live.ctx("rewind", "1", "--yes")
    assert live.read("src/lib.py") == "VALUE = 'mine'\n"


@pytest.mark.parametrize("call", [read("app.py"), shell("git status; cat app.py | wc -l"), write("a.txt", "a")])
def test_a_call_owns_no_more_than_it_can_have_written_even_in_the_same_instant(live, call):
    before = live.tree()
    agent = asked(live, call)
    live.write("src/lib.py", "VALUE = 'mine'\n")
    outputs = agent.run_tools()
    live.write("NOTES.md", "mine\n")
    finish(agent, outputs)
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


@pytest.mark.parametrize("call", [write("src/lib.py", "VALUE = 2\n"), shell("sed -i s/1/2/ src/lib.py; ./fix")])
def test_a_call_that_was_denied_owns_nothing(live, call):
    before = live.tree()
    agent = asked(live, call)
    by_hand(live)
    finish(agent, ["The user doesn't want to proceed with this tool use."])
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


def test_the_tests_own_their_products_and_the_plan_says_how_to_take_the_rest(live):
    live.write("run_tests.sh", "mkdir htmlcov; echo > htmlcov/index.html; until [ -e ../go ]; do sleep 0.02; done")
    before = live.tree()
    with tools_running(live, asked(live, shell("sh run_tests.sh > out.txt 2>&1")), "htmlcov/index.html"):
        by_hand(live)
    warning = live.warnings("1")["your-edits"]
    assert "may be yours: NOTES.md, src/lib.py. They changed during step 1.1 (bash sh run_tests.sh" in warning
    live.ctx("rewind", "1", "--yes")
    assert (live.tree(), (live.dir / "htmlcov").exists()) == (with_mine(before), False)
    live.ctx(*warning.split("`")[-2].split()[1:], "--yes")
    assert live.tree() == before


@pytest.mark.slow
def test_a_slow_script_is_still_the_agents(scripted):
    live, before = scripted, scripted.tree()
    with tools_running(live, asked(live, shell(GENERATE)), "first.txt"):
        time.sleep(1.5)
    assert live.warnings("1") == {}
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == before


@pytest.mark.slow
def test_what_changes_while_a_script_is_blocked_is_the_persons(scripted):
    live, before = scripted, scripted.tree()
    subprocess.run(["mkfifo", live.root / "pipe"], check=True)
    with tools_running(live, asked(live, shell(f"{GENERATE} blocking")), "first.txt"), open(live.root / "pipe", "w"):
        time.sleep(1)
        by_hand(live)
        (live.root / "go").touch()
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


@pytest.mark.parametrize("prompt_follows", [True, False])
@pytest.mark.slow
def test_an_interrupted_script_owns_what_it_did_and_nothing_after(scripted, prompt_follows):
    live, before = scripted, scripted.tree()
    agent = asked(live, shell(GENERATE))
    with subprocess.Popen(GENERATE.split(), cwd=live.dir) as script:
        eventually((live.dir / "first.txt").exists)
        time.sleep(0.2)
        script.kill()
    by_hand(live)
    if prompt_follows:
        agent.interrupt()
        agent.say("Stop that.")
    live.ctx("rewind", "1", "--yes")
    assert live.tree() == with_mine(before)


def test_a_command_that_ran_out_of_sight_owns_what_changed_meanwhile(live):
    agent = asked(live, shell("./generate-in-a-container"))
    live.write("made.txt", "by a process that is no child of the agent")
    finish(agent, ["Generated."])
    live.ctx("rewind", "1", "--yes")
    assert live.written() == []


@pytest.mark.parametrize(("then", "left"), [("sleep 0.1", []), ("touch other.log", ["last"])])
def test_a_job_that_outlives_its_result_is_the_agents_if_it_only_waited(scripted, then, left):
    live = scripted
    agent = live.start()
    live.model.on("Work.", Say(calls=[shell(GENERATE)]), Say(calls=[shell(then)]), Say("Done."))
    agent.type("Work.")
    agent.ask()
    with subprocess.Popen(GENERATE.split(), cwd=live.dir):
        eventually((live.dir / "first.txt").exists)
        time.sleep(0.1)
        agent.report(["Still running."])
        agent.ask()
        (live.root / "go").touch()
    with live.app() as app:
        eventually(lambda: not any(each.is_job for each in app.store.spans.running(str(live.dir), with_jobs=True)))
    finish(agent)
    live.ctx("rewind", "1", "--yes")
    assert live.written() == left


def test_a_turn_without_the_proxy_goes_too_and_stops_nothing(live, model):
    agent = live.start()
    live.writing_turns(agent, "a")
    live.stop()
    live.write("mine.txt", "by hand")
    agent.url, agent.http = f"{model.url}/v1/messages", type(agent.http)(headers=agent.http.headers, trust_env=False)
    live.writing_turns(agent, "b")
    agent.http.close()
    del agent.url
    live.writing_turns(live.start(resuming=agent), "c")
    assert [turn["recorded"] for turn in live.json("log")] == [True, False, True]
    for ref in ("2", "1+"):
        assert [each["path"] for each in live.json("rewind", ref, "--dry-run")["files"]] == ["b.txt", "c.txt"]
    live.ctx("rewind", "1", "--yes")
    assert live.written() == ["mine"]


def test_the_recorded_turns_of_a_conversation_that_began_without_the_proxy_go(live, model):
    agent = live.start()
    agent.url, agent.http = f"{model.url}/v1/messages", type(agent.http)(headers=agent.http.headers, trust_env=False)
    live.stop()
    live.writing_turns(agent, "a")
    agent.http.close()
    del agent.url
    live.writing_turns(live.start(resuming=agent), "b")
    assert "turn 1 was made without ctxproxy" in live.warnings("1")["not-captured"]
    live.ctx("rewind", "1", "--yes")
    assert live.written() == ["a"]
