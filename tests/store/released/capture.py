"""Writes down a state folder as the checked-out code stores it, with what the commands say about it.

Usage: python -m tests.store.released.capture FOLDER      (once for each release that changes a format)
"""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from ctxproxy.testing.model import Say, ScriptedModel, read
from tests.support.live import Live

ROOT = Path("/tmp/ctxproxy-example")
"""Stands in the dumps wherever a path does."""
DATABASES = ("store", "files")
COMMANDS = (
    "log",
    "frames",
    "ops",
    "diff 1",
    "show 2.1",
    "show last --request",
    "show last --sent",
    "show 1.1 --response",
)


def work(live):
    """A session with an eviction, a rewind and a mark in force. Returns its agent."""
    agent = live.start()
    agent.system = "You are a careful coding agent. " * 20
    live.write("long.txt", "a line of the long file\n" * 100)
    live.writing_turns(agent, "a")
    live.model.on("Write nothing.", Say(calls=[read("long.txt")]), Say("Read."))
    agent.say("Write nothing.")
    live.writing_turns(agent, "b")
    live.ctx("rewind", "3", "--yes", "--note", "No b.")
    live.ctx("evict", "2.1", "--yes")
    live.ctx("mark", "before-c")
    live.writing_turns(agent, "c")
    live.stop()
    return agent


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};", "PRAGMA journal_mode = WAL;\n"])


def capture(folder):
    ROOT.mkdir()
    try:
        with ScriptedModel() as model:
            live = Live(ROOT, model)
            agent = work(live)
            said = {command: live.json(*command.split()) for command in COMMANDS}
            live.ctx("export", folder / "session.ctx")
        files = {path: content.decode() for path, content in live.tree().items()}
        expected = {"commands": said, "system": agent.system, "history": agent.history, "files": files}
        (folder / "expected.json").write_text(json.dumps(expected) + "\n")
        for name in DATABASES:
            (folder / f"{name}.sql").write_text(dump(live.state / f"{name}.db"))
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    capture(Path(sys.argv[1]).resolve())
