import subprocess
import sys
from pathlib import Path

import pytest

import ctxproxy


@pytest.fixture
def opened(live):
    with ctxproxy.open(live.dir, home=live.state) as workspace:
        yield workspace


def test_it_gives_what_the_commands_print(live, opened):
    live.writing_turns(live.start(), "a", "b")
    live.stop()
    assert opened.sessions() == live.json("sessions") == opened.sessions(all=True)
    assert opened.log() == live.json("log")
    assert opened.frames() == live.json("frames") == opened.frames(all=True)
    assert opened.request("2.2") == live.json("show", "2.2", "--request")
    assert opened.response(opened.frames()[0]["id"]) == live.json("show", "1", "--response")
    assert opened.diff(2) == live.ctx("diff", "2").stdout
    assert opened.rewind(2, dry_run=True) == live.json("rewind", "2", "--dry-run")


def test_rewind_undo_and_fork_reach_a_running_agent(live, opened):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    assert opened.rewind(2)["turns_dropped"] == 1 and live.written() == ["a"]
    assert opened.undo()["applied"] and live.written() == ["a", "b"]
    opened.rewind("last")
    live.writing_turns(agent, "c")
    assert live.seen() == ["a", "c"]
    (fork,) = opened.fork(2, name="other")
    live.writing_turns(live.start(Path(fork["dir"])), "d")
    assert live.seen() == live.written(Path(fork["dir"])) == ["a", "d"]
    assert [turn["prompt"] for turn in opened.log(session="other")] == ["Write d.", "Write a."]


def test_it_refuses_as_the_commands_do(live, opened):
    with pytest.raises(ctxproxy.CtxproxyError, match="No session"):
        opened.frames()
    first, second = live.start(), live.another()
    for agent, name in ((first, "a"), (second, "b"), (first, "c")):
        live.writing_turns(agent, name)
    with pytest.raises(ctxproxy.CtxproxyError, match="side by side"):
        opened.rewind(1)
    with pytest.raises(ValueError, match="only"):
        opened.rewind(1, only="file")
    assert live.written() == ["a", "b", "c"]


def test_importing_the_package_loads_no_more_of_it():
    code = "import sys, ctxproxy; print(*sorted(name for name in sys.modules if name.startswith('ctxproxy')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["ctxproxy", "ctxproxy.errors"]


def test_paths_are_read_as_the_command_reads_them(live, opened):
    live.writing_turns(live.start(), "a", "b")
    for path in ("./b.txt", "src/../b.txt", Path("b.txt"), live.dir / "b.txt"):
        plan = opened.rewind(1, only="files", paths=[path], dry_run=True)
        assert [each["path"] for each in plan["files"]] == ["b.txt"]
    with pytest.raises(ctxproxy.CtxproxyError, match="outside"):
        opened.rewind(1, only="files", paths=["../b.txt"])


def test_an_operation_picks_its_session(live, opened):
    live.writing_turns(live.start(), "a")
    op = opened.rewind(1)["op"]
    live.writing_turns(live.start(), "b")
    assert opened.undo(op)["applied"] and live.written() == ["a", "b"]
    assert opened.redo(op, dry_run=True)["turns_dropped"] == 1


def test_a_mark_needs_no_session(live, opened):
    live.ctx("mark", "clean")
    live.write("a.txt", "a\n")
    assert "+++ b/a.txt" in opened.diff("clean")
    opened.rewind("clean", exact=True)
    assert live.written() == []
