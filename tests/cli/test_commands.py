"""The contract of the commands: their JSON, exit statuses and errors."""

from datetime import datetime
from pathlib import Path

import pytest
from rich.cells import cell_len

from ctxproxy.testing.model import Say, shell, write
from tests.support.agents import Terminal
from tests.support.project import CTXPROXY

KEYS = {
    "sessions": "id name agent dialect model dir turns context_tokens state forked_from updated",
    "log": "ref frame parent prompt time steps context_tokens cost_usd files",
    "frames": "id session ref kind dialect model status complete input_tokens cache_read_tokens output_tokens cost_usd"
    " tool_calls files",
    "ops": "id kind time description undone",
}
PLAN_KEYS = {"op", "applied", "turns_dropped", "dropped_prompt", "tokens_freed", "files", "warnings"}


@pytest.fixture
def session(live):
    live.writing_turns(live.start(), "a", "b", "c")
    return live


def test_listings_have_their_keys(session, model):
    dry, done = (session.json("rewind", "3", flag) for flag in ("--dry-run", "--yes"))
    assert dry.keys() >= PLAN_KEYS
    assert (dry["op"], dry["applied"], done["applied"]) == (None, False, True)
    assert done["tokens_freed"] == pytest.approx(model.calls[5].input_tokens - model.calls[3].input_tokens, abs=5)
    assert done["files"] == [{"path": "c.txt", "status": "deleted", "added": 0, "removed": 1}]
    for command, keys in KEYS.items():
        assert session.json(command)[0].keys() >= set(keys.split())
    (listed,) = session.json("sessions")
    assert (listed["turns"], listed["state"], listed["dir"]) == (2, "idle", str(session.dir))
    assert datetime.fromisoformat(listed["updated"]).tzinfo
    second, first = session.json("log")
    assert (second["ref"], second["parent"], first["parent"]) == ("2", first["frame"], None)
    assert second["cost_usd"] > 0
    assert [frame["ref"] for frame in session.json("frames", "--all")] == ["1.1", "1.2", "2.1", "2.2", None, None]
    assert session.json("undo", "--yes")["tokens_freed"] == -done["tokens_freed"]
    assert [(op["kind"], op["undone"]) for op in session.json("ops")] == [("undo", False), ("rewind", True)]


@pytest.mark.parametrize(
    ("ref", "turns", "files"),
    [
        ("2", 2, "bc"),
        ("2+", 1, "c"),
        ("2.1", 2, "bc"),
        ("2.2", 1, "c"),
        ("2.1+", 1, "c"),
        ("last", 1, "c"),
        ("last+", 0, ""),
    ],
)
@pytest.mark.slow
def test_a_ref_is_just_before_what_it_names_and_with_a_plus_just_after(session, ref, turns, files):
    plan = session.json("rewind", ref, "--dry-run")
    assert (plan["turns_dropped"], "".join(each["path"][0] for each in plan["files"])) == (turns, files)


def test_diff_and_show(session):
    assert "+++ b/b.txt\n" in session.ctx("diff", "2").stdout
    assert session.json("diff", "2.2") == []
    assert [each["path"] for each in session.json("diff", "2", "last+")] == ["b.txt", "c.txt"]
    shown = session.ctx("show", "2").stdout
    assert shown.index("Write b.") < shown.index("Call write") < shown.index("Written.") < shown.index("Step 2.2")
    assert session.json("show", "2.2", "--response")["content"][-1]["text"] == "Done."


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("rewind 9 --yes", 1, "turns 1 to 3"),
        ("rewind 0 --yes", 1, "turns 1 to 3"),
        ("show 2.7", 1, "steps 2.1 to 2.2"),
        ("diff nonsense", 1, "turns 1 to 3"),
        ("log --session nobody", 1, "ctxproxy sessions"),
        ("rewind 2", 1, "--yes"),
        ("rewind", 1, "ctxproxy rewind last"),
        ("undo --yes", 1, "rewind last"),
        ("undo op-none --yes", 1, "ctxproxy ops"),
        ("redo --yes", 1, "nothing to redo"),
        ("compare", 1, "ctxproxy fork"),
        ("mark 3", 1, "letter"),
        ("rewind 2 --only both", 2, "--only"),
        ("rewind 2 app.py", 2, "paths after `--`"),
        ("replay 2 -n 0", 2, "-n"),
    ],
)
@pytest.mark.slow
def test_a_refusal_names_the_next_step_and_changes_nothing(session, words, status, said):
    done = session.ctx(*words.split(), status=status)
    assert said in done.stderr
    assert (session.written(), session.json("ops")) == (["a", "b", "c"], [])


def test_with_no_session_commands_say_how_to_start_one(live):
    for words in ("log", "frames", "show 1", "rewind 1 --yes", "undo --yes", "replay 1", "fork", "bloat", "resume"):
        done = live.ctx(*words.split(), status=1)
        assert ("ctxproxy run" in done.stderr, done.stdout) == (True, "")
    assert live.json("sessions") == live.json("alerts") == live.json("frames", "--all") == []


def test_a_session_is_found_from_a_subfolder_by_its_start_and_by_a_frame(session, tmp_path):
    (listed,) = session.json("sessions", cwd=session.dir / "src")
    assert session.json("sessions", cwd=tmp_path) == []
    assert session.json("sessions", "--all", cwd=tmp_path) == [listed]
    log = session.json("log", "--session", listed["id"][:4], cwd=tmp_path)
    assert session.json("rewind", log[0]["frame"], "--yes", cwd=tmp_path)["turns_dropped"] == 1


def test_recorded_text_cannot_drive_the_terminal(live, model):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b"
    model.on("Hostile", Say(hostile, calls=[shell(f"echo '{hostile}' > a.txt; cat a.txt")]), Say(hostile))
    live.start().say(f"Hostile {hostile}")
    for words in ("log", "log --all", "frames", "show 1", "replay 1", "rewind 1 --yes"):
        assert not set(live.ctx(*words.split()).stdout) & set("\x1b\x07\x9b")


def test_a_lone_surrogate_in_a_prompt_is_kept(live, model):
    agent = live.start()
    body = b'{"model":"claude-sonnet-5-6","max_tokens":9,"messages":[{"role":"user","content":"half \\ud83d emoji"}]}'
    agent.http.post(agent.url, content=body).raise_for_status()
    assert live.prompts() == ["half \ud83d emoji"]
    assert "half" in live.ctx("log").stdout


@pytest.mark.slow
def test_the_picker_and_the_question_in_a_terminal(session):
    with Terminal([*CTXPROXY, "rewind"], session.dir, session.env, columns=80) as terminal:
        terminal.wait_for("Write a.")
        terminal.press("Down", "Down", "Enter")
        assert "delete  b.txt" in terminal.wait_for("[y/N]")
        assert session.written() == ["a", "b", "c"]
        terminal.type("y")
        terminal.wait_for("own screen still shows")
    assert session.written() == ["a"]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["rm", "", "--yes"], 1),
        (["pick", "", "--yes"], 1),
        (["rewind", "1", "--only", "files", "--yes", "--", ""], 1),
        (["fork", "--try", "", "--", "true"], 2),
    ],
)
def test_an_unset_variable_in_a_script_names_nothing(session, words, status):
    assert "empty" in session.ctx(*words, status=status).stderr
    assert (session.written(), len(session.json("sessions", "--all"))) == (["a", "b", "c"], 1)


def test_paths_start_at_this_folder_only_inside_the_workspace(session):
    (session.root / "app-2").mkdir()
    words = "rewind", "1", "--only", "files", "--dry-run", "--session", session.json("sessions")[0]["id"], "--"
    for cwd, path in (
        (session.dir / "src", "../b.txt"),
        (session.root / "app-2", "b.txt"),
        (session.root, session.dir / "b.txt"),
    ):
        assert [each["path"] for each in session.json(*words, path, cwd=cwd)["files"]] == ["b.txt"]


def test_a_dry_run_says_that_it_was_one(session):
    for words in (["rewind", "2"], ["evict", "2.1"], ["rm", session.json("sessions")[0]["id"]]):
        assert "nothing was changed" in session.ctx(*words, "--dry-run").stdout


def test_a_mark_that_moves_says_so(live):
    assert live.ctx("mark", "here").stdout.startswith("Marked")
    assert live.ctx("mark", "here").stdout.startswith("Moved")
    live.write("later.txt", "A rewind that changes nothing makes no session.")
    live.ctx("rewind", "here", "--exact", "--yes")
    assert "No agent has worked" in live.ctx("resume", status=1).stderr


def test_wide_characters_keep_to_the_width_of_the_terminal(live, model):
    prompt = "日本語のテストです。" * 20
    model.on(prompt, Say(calls=[shell("touch 日本.txt")]), Say(prompt))
    live.start().say(prompt)
    (fork,) = live.json("fork", "1")
    live.start(Path(fork["dir"])).say(prompt)
    for words in ("log --all", "compare fork-1 fork-1", "rewind 1 --dry-run", "log"):
        lines = live.ctx(*words.split(), env={"COLUMNS": "80"}).stdout.splitlines()
        assert max(cell_len(line) for line in lines if "日" in line) <= 80


def test_log_fits_80_columns_and_says_which_files(live, model):
    agent, prompt = live.start(), f"Fix {live.dir}/src/a.py, and say more than fits in a line. " * 3
    model.on("Fix", Say(calls=[write("src/a.py", "a\n")]), Say("Done."))
    model.on("Both.", Say(calls=[write("b.py", "b\n"), write("c.py", "c\n")]), Say("Done."))
    agent.say(prompt)
    agent.say("Both.")
    _, second, first, _ = lines = live.ctx("log", env={"COLUMNS": "80"}).stdout.splitlines()
    assert max(map(len, lines)) == 80
    assert "src/a.py +1 -0  Fix src/a.py, " in first and "2 files +2 -0" in second
