"""Who wrote each line."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ctxproxy
from ctxproxy.provenance.lines import hand_back
from ctxproxy.testing.model import Say, write
from tests.provenance.kit import blamed, turn

OLD = {"alpha": None, "beta": None, "gamma": None}


@pytest.fixture
def agent(live):
    return live.start()


def test_each_line_has_its_step_or_the_person_across_sessions(live, agent):
    turn(live, agent, "One.", "ls", "echo one >> notes.txt")
    live.write("notes.txt", live.read("notes.txt") + "mine\n")
    turn(live, live.start(), "Two.", "sed -i s/beta/two/ notes.txt")
    live.write("notes.txt", "unsaved\n" + live.read("notes.txt"))
    second, first = (each["id"] for each in live.json("sessions"))
    lines = live.json("blame", "notes.txt")
    assert [tuple(line[key] for key in ("line", "text", "ref", "session", "author")) for line in lines] == [
        (1, "unsaved", None, None, "you"),
        (2, "alpha", None, None, None),
        (3, "two", "1.1", second, "agent"),
        (4, "gamma", None, None, None),
        (5, "one", "1.2", first, "agent"),
        (6, "mine", None, None, "you"),
    ]
    with ctxproxy.open(live.dir, home=live.state) as opened:
        assert opened.blame("notes.txt") == lines
    assert live.json("blame", "-L", "3,+2", "../notes.txt", cwd=live.dir / "src") == lines[2:4]
    names = [row.split()[0] for row in live.ctx("blame", "notes.txt").stdout.splitlines()]
    assert names == ["you", "^", "1.1", "^", lines[4]["frame"], "you"]
    assert "sed -i" in live.ctx("show", names[2]).stdout and "echo one" in live.ctx("show", names[4]).stdout


@pytest.mark.parametrize(
    "moves",
    [
        ["mv notes.txt src/new.txt; echo moved >> src/new.txt"],
        ["cp notes.txt src/new.txt; echo moved >> src/new.txt", "rm notes.txt"],
        ["echo placeholder > src/new.txt", "echo moved >> notes.txt; mv notes.txt src/new.txt"],
    ],
)
def test_it_follows_a_rename(live, agent, moves):
    turn(live, agent, "One.", "echo one >> notes.txt")
    turn(live, agent, "Move.", *moves)
    (live.dir / "src").rename(live.dir / "lib")
    assert blamed(live, "lib/new.txt") == {**OLD, "one": "One.", "moved": "Move."}
    assert live.json("blame", "lib/new.txt")[3]["path"] == "notes.txt"


def test_a_copy_is_the_copiers(live, agent):
    turn(live, agent, "Copy.", "cp notes.txt copy.txt")
    assert set(blamed(live, "copy.txt").values()) == {"Copy."}


def test_a_line_that_an_operation_brings_back_is_its_first_writers(live, agent):
    turn(live, agent, "One.", "echo one >> notes.txt")
    turn(live, agent, "Cut.", "sed -i '/one/d;/gamma/d' notes.txt")
    turn(live, agent, "Again.", "echo one >> notes.txt; echo three >> notes.txt")
    live.write("notes.txt", "mine\n" + live.read("notes.txt"))
    before = blamed(live, "notes.txt")
    assert before == {"mine": "you", "alpha": None, "beta": None, "one": "Again.", "three": "Again."}
    for command in (("rewind", "2"), ("redo",)):
        live.ctx(*command, "--yes")
        assert blamed(live, "notes.txt") == {"mine": "you", **OLD, "one": "One."}
        live.ctx("undo", "--yes")
        assert blamed(live, "notes.txt") == before


def test_a_turn_that_repeats_a_rewound_one_owns_its_lines(live, agent):
    turn(live, agent, "First.", write("a.txt", "a\n"))
    live.ctx("rewind", "1", "--yes")
    turn(live, agent, "Second.", write("a.txt", "a\n"))
    assert blamed(live, "a.txt") == {"a": "Second."}


def test_a_step_on_no_branch_is_named_by_its_frame_alone(live, agent):
    turn(live, agent, "Dropped.", write("a.txt", "a\n"))
    live.ctx("rewind", "1", "--only", "conversation", "--yes")
    live.writing_turns(agent, "b")
    (line,) = live.json("blame", "a.txt")
    assert (line["ref"], line["prompt"]) == (None, "Dropped.")
    assert "Dropped." in live.ctx("show", line["frame"]).stdout


@pytest.mark.slow
def test_through_a_fork_its_pick_and_its_removal(live, agent):
    turn(live, agent, "One.", "echo one >> notes.txt")
    turn(live, agent, "Replaced.", "echo two >> notes.txt")
    fork = Path(live.json("fork", "2")[0]["dir"])
    forked = live.start(fork)
    turn(live, forked, "Forked.", "echo two >> notes.txt; echo $PWD >> notes.txt; echo draft >> notes.txt")
    turn(live, forked, "Tidied.", "sed -i /draft/d notes.txt")
    inherited = {**OLD, "one": "One.", "two": "Forked."}
    (fork / "mine.txt").write_text("mine\n")
    assert blamed(live, "notes.txt", cwd=fork) == {**inherited, str(fork): "Forked."}
    live.stop()
    live.ctx("pick", "fork-1", "--yes")
    for _ in range(2):
        assert blamed(live, "notes.txt") == {**inherited, str(live.dir): "Forked."}
        assert blamed(live, "mine.txt") == {"mine": "you"}
        if fork.exists():
            live.ctx("rm", "fork-1", "--yes", "--force")
    live.ctx("rewind", "3", "--yes")
    assert blamed(live, "notes.txt") == {**inherited, str(live.dir): "Forked.", "draft": "Forked."}


def test_where_both_wrote_between_two_snapshots_the_calls_text_decides(live, agent, model):
    model.on("Write.", Say(calls=[write("notes.txt", "alpha\nagent\ngamma\n")]), Say("Done."))
    agent.type("Write.")
    agent.ask()
    live.write("notes.txt", "alpha\nagent\ngamma\nmine\n")
    live.write("app.py", "also mine\n")
    agent.report(["Written."])
    agent.work()
    assert blamed(live, "notes.txt") == {"alpha": None, "agent": "Write.", "gamma": None, "mine": "you"}
    assert blamed(live, "app.py") == {"also mine": "you"}


def test_a_snapshot_of_a_half_written_file_takes_no_line_from_its_writer(live, agent, model):
    model.on("Rewrite.", Say(calls=[write("notes.txt", "alpha\nbeta\ngamma\nagent\n")]), Say("Done."))
    agent.type("Rewrite.")
    agent.ask()
    live.write("notes.txt", "alp")
    live.ctx("mark", "half")
    agent.report(agent.run_tools())
    agent.work()
    assert blamed(live, "notes.txt") == {**OLD, "agent": "Rewrite."}


def test_a_stash_and_its_pop_write_nothing(live, agent):
    live.commit()
    turn(live, agent, "One.", "sed -i s/beta/one/ notes.txt")
    turn(live, agent, "Stash.", "git -c user.name=a -c user.email=a@b.invalid stash", "git stash pop")
    assert blamed(live, "notes.txt") == {"alpha": None, "one": "One.", "gamma": None}


def test_line_endings_and_other_encodings(live, agent):
    turn(live, agent, "One.", r"printf 'caf\351\f\033[2J\nlast' > a.txt; : > empty")
    live.write("a.txt", b"caf\xe9\f\x1b[2J\r\nlast\r\nmine")
    assert blamed(live, "a.txt") == {"caf\\xe9\f\x1b[2J": "One.", "last": "One.", "mine": "you"}
    assert "\x1b" not in live.ctx("blame", "a.txt").stdout
    assert (live.json("blame", "empty"), live.ctx("blame", "empty").stdout) == ([], "")


def test_what_cannot_be_blamed_says_why(live, agent):
    live.write(".gitignore", ".env\nnode_modules\n")
    live.write("node_modules/a/index.js", "x\n")
    turn(live, agent, "One.", r"printf 'a\0b' > logo.png; echo KEY=1 > .env; rm app.py")
    for path, said in {
        "logo.png": "binary",
        "app.py": "no file app.py",
        "src": "folder",
        ".": "folder",
        "node_modules/a/index.js": "no snapshot (ignored)",
        "../x": "outside",
    }.items():
        assert said in live.ctx("blame", path, status=1).stderr
    assert "only 3 lines" in live.ctx("blame", "-L", "4", "notes.txt", status=1).stderr
    live.ctx("blame", "-L", "3,2", "notes.txt", status=2)
    assert blamed(live, ".env") == {"KEY=1": "One."}
    for command in ("blame .env", "show 1+:.env"):
        assert "may hold secrets" in agent.say(f"ctx {command}")


texts = st.lists(st.sampled_from([b"\n", b"a\n", b"ab\n", b"b\n", b"ba\n"]), max_size=8)


@given(texts, texts)
def test_a_line_is_handed_only_to_an_equal_one_and_none_is_lost(old, new):
    passed, left = hand_back(b"".join(old), b"".join(new), list(range(1, len(new) + 1)))
    assert all(new[number - 1] == text for number, text in zip(passed, old, strict=True) if number)
    assert all(number == at + 1 for at, number in left.items())
    assert sorted([*filter(None, passed), *left.values()]) == list(range(1, len(new) + 1))
    assert not (left and old == new)
