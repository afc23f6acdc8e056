"""Ignored files from the command line and the chat: they come back, their loss is named, and they are not shown."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, shell

SECRET = "KEY=hunter2\n"


@pytest.fixture
def project_with_ignored(live):
    live.write(".gitignore", ".env\n*.db\nnode_modules/\n*.bin\n")
    live.write("api/main.py", "print()\n")
    live.commit()
    live.write(".env", SECRET)
    live.write("api/node_modules/p/index.js", "patched")
    live.write("api/model.bin", "x" * 5_000_001)
    with closing(sqlite3.connect(live.dir / "api/dev.db")) as db:
        db.executescript("CREATE TABLE users (name); INSERT INTO users VALUES ('ada')")
    return live


def run(live, command, *folder):
    agent = live.start(*folder)
    live.model.on("Do it.", Say(calls=[shell(command)]), Say("Ran."))
    agent.say("Do it.")
    return agent


def users(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT name FROM users").fetchall()


def warnings(live, *words):
    return "\n".join(each["message"] for each in live.json(*words, "--dry-run")["warnings"])


def test_git_clean_is_taken_back_and_what_was_not_captured_is_named(project_with_ignored):
    live = project_with_ignored
    run(live, "git clean -fdx")
    assert "not brought back: api/model.bin (too large), api/node_modules (ignored)." in warnings(live, "rewind", "1")
    live.ctx("rewind", "1", "--yes")
    assert (live.read(".env"), users(live.dir / "api/dev.db")) == (SECRET, [("ada",)])


def test_a_move_is_taken_back_and_undone_whole(project_with_ignored):
    live = project_with_ignored
    held = {"main.py", "dev.db", "model.bin", "node_modules"}
    run(live, "mv api server")
    assert "server/node_modules to api/node_modules" in warnings(live, "rewind", "1")
    for words, here, gone in ((("rewind", "1"), "api", "server"), (("undo",), "server", "api")):
        live.ctx(*words, "--yes")
        assert ({path.name for path in (live.dir / here).iterdir()}, (live.dir / gone).exists()) == (held, False)
        assert users(live.dir / here / "dev.db") == [("ada",)]


def test_a_dropped_table_comes_back(project_with_ignored):
    live = project_with_ignored
    run(live, f"""{sys.executable} -c "import sqlite3; sqlite3.connect('api/dev.db').execute('DROP TABLE users')" """)
    assert [each["path"] for each in live.json("rewind", "1", "--yes")["files"]] == ["api/dev.db"]
    assert users(live.dir / "api/dev.db") == [("ada",)]


def test_a_conflict_blocks_nothing_and_no_report_shows_the_content(project_with_ignored):
    live = project_with_ignored
    agent = run(live, "echo MORE=1 >> .env; echo code > a.txt")
    live.write(".env", SECRET + "MORE=2\n")
    assert [each["path"] for each in live.json("diff", "1")] == ["a.txt"]
    assert ".env" not in str(live.json("log"))
    answer = agent.say("ctx rewind 1 --yes")
    assert (".env (ignored, and changed since)" in answer, "hunter2" in answer, "MORE" in answer) == (
        True,
        False,
        False,
    )
    assert (live.read(".env"), live.written()) == (SECRET + "MORE=2\n", [])


def test_a_deleted_repository_is_named(project_with_ignored):
    live = project_with_ignored
    run(live, "rm -rf .git")
    assert "not brought back: .git (repository)" in warnings(live, "rewind", "1")


def test_a_conflict_blocks_no_pick_and_no_undo(project_with_ignored):
    live = project_with_ignored
    live.writing_turns(live.start(), "a")
    live.ctx("fork")
    [fork] = live.json("compare")
    run(live, "echo KEY=fork > .env; echo code > b.txt", Path(fork["dir"]))
    live.write(".env", "KEY=mine\n")
    assert ".env" in warnings(live, "pick", fork["session"])
    for words, written in ((("pick", fork["session"]), ["a", "b"]), (("undo",), ["a"])):
        live.ctx(*words, "--yes")
        assert (live.read(".env"), live.written()) == ("KEY=mine\n", written)
