import subprocess
import sys
from keyword import iskeyword
from pathlib import Path

import pytest

import ctxproxy
from ctxproxy.cli.commands import NAMES, STARTING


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


def test_it_has_every_command_that_needs_no_terminal(opened):
    assert [name for name in NAMES if name not in STARTING and not hasattr(opened, name + "_" * iskeyword(name))] == []


def test_the_other_reports_are_the_commands_too(live, opened):
    live.writing_turns(live.start(), "a")
    live.stop()
    for name in ("ops", "play", "context", "bloat", "alerts", "status"):
        assert getattr(opened, name)() == live.json(name), name
    assert opened.show(1) == live.json("show", "1")
    assert opened.sent(1) == live.json("show", "1", "--sent")
    assert opened.changed_files(1) == live.json("diff", "1")
    assert opened.search("Write") == live.json("search", "Write") != []
    assert opened.log(all=True) == live.json("log", "--all")
    assert opened.evict("1.1", dry_run=True) == live.json("evict", "1.1", "--dry-run")


def test_mark_replay_pick_export_import_rm_and_gc(live, opened, tmp_path):
    live.writing_turns(live.start(), "a")
    opened.mark("start")
    assert len(opened.replay(1, n=2)) == 2
    (fork,) = opened.fork(name="other")
    live.writing_turns(live.start(Path(fork["dir"])), "b")
    assert [each["name"] for each in opened.compare()] == ["other"]
    assert opened.pick("other")["applied"] and live.written() == ["a", "b"]
    assert [each["path"] for each in opened.changed_files("start")] == ["b.txt"]
    assert opened.export(tmp_path / "bug.ctx")["turns"] == 2
    with pytest.raises(ctxproxy.CtxproxyError, match="replace=True"):
        opened.export(tmp_path / "bug.ctx")
    assert opened.import_(tmp_path / "bug.ctx")["name"] == "bug"
    opened.rm("bug", "other")
    assert len(opened.sessions(all=True)) == 1
    assert opened.gc()["sessions_deleted"] == 0


@pytest.mark.parametrize("by_another_process", [False, True])
def test_a_removed_session_is_gone_at_once(live, opened, by_another_process):
    live.writing_turns(live.start(), "a")
    (fork,) = opened.fork(name="heir")
    live.writing_turns(live.start(), "b")
    live.stop()
    lost, inherited = opened.log()[0], opened.log(session="heir")[0]
    for turn in (lost, inherited):
        live.ctx("rm", turn["session"], "--yes") if by_another_process else opened.rm(turn["session"])
        assert opened.log(session="heir") == live.json("log", "--session", "heir")
    assert opened.log(session="heir")[0]["session"] == fork["session"]
    with pytest.raises(ctxproxy.CtxproxyError, match="no session"):
        opened.log(session=lost["frame"])
