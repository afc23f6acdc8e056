"""Operations in pairs, and undoing one that is not the latest."""

from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, shell


@pytest.fixture
def agent(live):
    return live.start()


def count(live, agent):
    live.model.on("Count.", Say(calls=[shell("seq 3000")]), Say("Done."))
    agent.say("Count.")


def fork_with(live, agent, *names):
    (made,) = live.json("fork")
    live.writing_turns(live.start(Path(made["dir"])), *names)
    live.start(resuming=agent)
    return Path(made["dir"])


def is_whole(live, agent):
    live.writing_turns(agent, "z")
    return "2999" in live.model.last.text


def append(live, agent, *names):
    """Turns that change adjacent lines, which no merge can tell apart."""
    for name in names:
        live.model.on(f"Write {name}.", Say(calls=[shell(f"echo {name} >> list.md")]), Say("Done."))
        agent.say(f"Write {name}.")


def test_undoing_a_pick_undoes_the_forks_evict(live, agent):
    count(live, agent)
    live.ctx("evict", "1.1", "--yes", cwd=fork_with(live, agent, "a"))
    op = live.json("pick", "fork-1", "--yes")["op"]
    assert not is_whole(live, agent)
    live.ctx("undo", op, "--yes")
    assert is_whole(live, agent)


@pytest.mark.parametrize("order", [("pick", "undo"), ("undo", "pick")])
@pytest.mark.slow
def test_an_evict_that_a_fork_inherited_is_the_originals_to_undo(live, agent, order):
    count(live, agent)
    op = live.json("evict", "1.1", "--yes")["op"]
    fork_with(live, agent, "a")
    for command in order:
        live.ctx(command, op if command == "undo" else "fork-1", "--yes")
    assert is_whole(live, agent)
    assert live.seen() == ["Count", "a", "z"]


def test_undoing_a_files_only_rewind_keeps_later_turns_and_tells_the_model(live, agent, model):
    live.writing_turns(agent, "a")
    op = live.json("rewind", "1", "--only", "files", "--yes")["op"]
    live.writing_turns(agent, "b")
    assert live.json("undo", op, "--yes")["turns_dropped"] == 0
    live.writing_turns(agent, "c")
    assert live.seen() == live.written() == ["a", "b", "c"]
    assert "just changed these files: a.txt" in model.last.text
    live.ctx("rewind", "2", "--yes")
    assert live.written() == ["a"]


def test_undoing_a_files_only_rewind_brings_back_nothing_that_was_dropped_since(live, agent):
    append(live, agent, "a", "b", "c")
    op = live.json("rewind", "1", "--only", "files", "--yes")["op"]
    live.ctx("rewind", "3", "--yes")
    live.ctx("undo", op, "--yes")
    assert live.read("list.md") == "a\nb\n"


def test_redo_of_an_older_undo_leaves_the_log_right(live, agent):
    live.writing_turns(agent, "a", "b", "c")
    first, _ = (live.json("rewind", turn, "--yes")["op"] for turn in "32")
    older, _ = (live.json("undo", "--yes")["op"] for _ in range(2))
    live.ctx("redo", older, "--yes")
    assert live.written() == ["a"]
    assert [(op["kind"], op["undone"]) for op in live.json("ops")] == [
        ("redo", False),
        *[("undo", True)] * 2,
        *[("rewind", False)] * 2,
    ]
    assert "nothing to redo" in live.ctx("redo", first, "--yes", status=1).stderr


def test_a_pick_brings_back_what_the_fork_inherited(live, agent):
    append(live, agent, "a", "b")
    fork_with(live, agent, "c")
    append(live, agent, "d")
    live.ctx("rewind", "1", "--yes")
    live.ctx("pick", "fork-1", "--yes")
    assert (live.read("list.md"), live.written()) == ("a\nb\n", ["c"])


def test_a_rewind_into_a_pick_takes_back_what_the_pick_had_kept(live, agent):
    live.writing_turns(agent, "a")
    fork_with(live, agent, "c")
    live.writing_turns(agent, "b")
    live.ctx("pick", "fork-1", "--yes")
    live.writing_turns(agent, "d")
    live.ctx("rewind", "3", "--yes")
    assert live.written() == ["a", "b", "c"]
    live.ctx("rewind", "2", "--yes")
    assert live.written() == ["a"]


def test_a_rewind_does_not_bring_back_what_a_files_only_rewind_took(live, agent, model):
    append(live, agent, "a", "b", "c")
    live.ctx("rewind", "2", "--only", "files", "--yes")
    append(live, agent, "d")
    live.ctx("rewind", "3", "--yes")
    assert live.read("list.md") == "a\n"
    agent.say("Go on.")
    assert "above are gone: list.md" in model.last.text
    live.ctx("rewind", "1", "--yes")
    assert not (live.dir / "list.md").exists()


@pytest.mark.parametrize("words", [["last+"], ["last+", "--only", "conversation"], ["1", "--only", "files"]])
def test_a_rewind_that_changes_nothing_is_not_recorded_and_asks_nothing(live, agent, words):
    agent.say("Hello.")
    plan = live.json("rewind", *words, "--yes")
    assert (plan["op"], plan["applied"]) == (None, False)
    assert "nothing to change" in live.ctx("rewind", *words).stdout
    assert live.json("ops") == []
