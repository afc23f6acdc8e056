"""Every operation that changes files has a way through a conflict: --keep, --take or --markers."""

from pathlib import Path

import pytest

import ctxproxy
from ctxproxy.testing.model import Say, shell

CHANGE = "echo agent > notes.txt; printf '\\0agent' > image.bin; echo agent > a.txt"
BEFORE = {"notes.txt": b"alpha\nbeta\ngamma\n", "image.bin": b"\0first"}
AFTER = {"notes.txt": b"agent\n", "image.bin": b"\0agent"}
MINE = {"notes.txt": b"mine\n", "image.bin": b"\0mine"}


def work(live, agent):
    live.model.on("Work.", Say(calls=[shell(CHANGE)]), Say("Done."))
    agent.say("Work.")


@pytest.fixture(params=["rewind", "undo", "redo", "pick"])
def conflict(request, live):
    """The command, the other side's files, and whether a.txt is there after it."""
    live.write("image.bin", BEFORE["image.bin"])
    agent, verb = live.start(), request.param
    if verb == "pick":
        agent.say("Hello.")
        (fork,) = live.json("fork")
        work(live, live.start(Path(fork["dir"])))
    else:
        work(live, agent)
    for earlier in {"undo": [["rewind", "1"]], "redo": [["rewind", "1"], ["undo"]]}.get(verb, ()):
        live.ctx(*earlier, "--yes")
    for path, content in MINE.items():
        live.write(path, content)
    words = [verb, *{"rewind": ["1"], "pick": ["fork-1"]}.get(verb, ())]
    return words, AFTER if verb in ("undo", "pick") else BEFORE, ["a"] if verb in ("undo", "pick") else []


def both(live):
    return {path: live.tree()[path] for path in MINE}


@pytest.mark.slow
def test_the_refusal_names_each_way_through_and_keep_leaves_a_path(live, conflict):
    words, _, written = conflict
    refusal = live.ctx(*words, "--yes", status=1).stderr
    assert all(each in refusal for each in ("notes.txt", "image.bin", "--keep", "--take", "--markers"))
    assert "no notes.text to keep" in live.ctx(*words, "--yes", "--markers", "--keep", "notes.text", status=1).stderr
    plan = live.json(*words, "--yes", "--keep", "../notes.txt", "--keep", live.dir / "image.bin", cwd=live.dir / "src")
    assert (both(live), live.written()) == (MINE, written)
    assert "image.bin, notes.txt" in plan["remarks"][0]


@pytest.mark.slow
def test_take_overwrites_a_path_and_can_be_taken_back(live, conflict):
    words, other, written = conflict
    live.write("other.md", "mine")
    plan = live.json(*words, "--yes", "--take", "notes.txt", "--take", "image.bin")
    assert (both(live), live.written(), live.read("other.md")) == (other, written, "mine")
    live.ctx("undo", *[plan["op"]] * (words[0] == "undo"), "--yes")
    assert both(live) == MINE


@pytest.mark.slow
def test_markers_say_whose_side_is_whose_and_other_files_stay(live, conflict):
    words, other, written = conflict
    plan = live.json(*words, "--yes", "--markers")
    first, *text, last = live.read("notes.txt").splitlines(keepends=True)
    assert "".join(text).encode() == b"mine\n=======\n" + other["notes.txt"]
    ours, theirs = ("this folder", "the fork, fork-1") if words[0] == "pick" else ("yours", "as it was before")
    assert (first.startswith(f"<<<<<<< {ours}"), last.startswith(f">>>>>>> {theirs}")) == (True, True)
    assert (both(live)["image.bin"], live.written()) == (MINE["image.bin"], written)
    marked, left = (each["message"] for each in plan["warnings"] if each["kind"] == "conflict")
    assert ("notes.txt" in marked, "image.bin" in left) == (True, True)


def test_the_model_is_told_of_a_file_that_was_kept(live, model):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    assert "Done." in agent.say("ctx rewind 1 --keep b.txt --yes")
    live.writing_turns(agent, "c")
    assert live.written() == ["b", "c"]
    assert "above: b.txt." in model.last.text


def test_from_python(live):
    live.writing_turns(live.start(), "a", "b")
    live.write("a.txt", "mine\n")
    with ctxproxy.open(live.dir, home=live.state) as opened:
        with pytest.raises(ValueError, match="lists"):
            opened.rewind(1, keep="b.txt")
        opened.rewind(1, keep=["b.txt"], markers=True)
    assert live.written() == ["a", "b"]
    assert "<<<<<<< yours, as it is now\nmine\n=======\n>>>>>>> " in live.read("a.txt")


def test_a_rewind_past_a_pick_keeps_what_the_person_wrote_in_the_fork(live):
    lines = "".join(f"line {number}\n" for number in range(9))
    live.write("long.py", lines)
    live.start().say("Hello.")
    folder = Path(live.json("fork")[0]["dir"])
    live.model.on("Work.", Say(calls=[shell("sed -i 's/line 1/agent/' long.py; touch a.txt")]), Say("Done."))
    live.start(folder).say("Work.")
    (folder / "mine.txt").write_text("mine")
    (folder / "long.py").write_text((folder / "long.py").read_text() + "mine\n")
    live.ctx("pick", "fork-1", "--yes")
    live.ctx("rewind", "1", "--yes")
    assert (live.written(), live.read("long.py")) == (["mine"], lines + "mine\n")


@pytest.mark.parametrize("conflict", ["pick"], indirect=True)
def test_a_picks_refusal_names_the_two_folders(live, conflict):
    refusal = live.ctx(*conflict[0], "--yes", status=1).stderr
    assert "<<<<<<< this folder" in refusal and ">>>>>>> the fork, fork-1" in refusal
    assert "someone else" not in refusal.lower() and "rewound" not in refusal
