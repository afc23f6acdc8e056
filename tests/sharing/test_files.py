"""The file that an export goes to, and an import that does not finish."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from ctxproxy.errors import CtxproxyError
from ctxproxy.sharing import exporting
from ctxproxy.store.contents import Contents
from tests.sharing.kit import exported, record_story, text_of
from tests.support.project import CTXPROXY

KILLED_AT = """
import os, signal, sys
from ctxproxy import cli
from ctxproxy.store import contents
from ctxproxy.store.tables import frames, sessions

owner = {"put": contents.Contents, "add": frames.Frames, "update": sessions.Sessions}[name := sys.argv.pop()]
real = getattr(owner, name)

def then_die(*arguments, **options):
    real(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, then_die)
cli.main()
"""


@pytest.mark.slow
def test_a_file_is_replaced_only_when_asked(live):
    live.start().say("Hello.")
    live.write("old.ctx", "mine")
    assert "--yes" in live.ctx("export", "old.ctx", status=1).stderr
    for answer, status in ((b"n\n", 1), (b"y\n", 0)):
        assert live.read("old.ctx") == "mine"
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        done = subprocess.run([*CTXPROXY, "export", "old.ctx"], cwd=live.dir, env=live.env, stdin=terminal)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == status
    assert "Hello." in text_of(live.dir / "old.ctx")


def test_an_export_that_fails_leaves_the_old_file(live, monkeypatch):
    def fail(*_):
        raise CtxproxyError("Half way.")

    live.start().say("Hello.")
    live.write("old.ctx", "mine")
    before = live.tree()
    monkeypatch.setattr(exporting._Export, "_outputs", fail)
    assert "Half way" in live.ctx("export", "old.ctx", "--force", status=1).stderr
    assert live.tree() == before


def test_the_name_chooses_the_format(live):
    live.start().say("Hello.")
    for names, kind in (("NOTES.MD a.markdown a.Mkd", "markdown"), ("a a.CTX a.ctx.gz bug-1.2", "session")):
        assert {live.json("export", name)["format"] for name in names.split()} == {kind}
    before = live.tree()
    for name in ("app.py", "a.txt", "a.JSON", "a.html", "a.pdf", "a.zip", "a.yaml", "a.tar.gz", "a.ts"):
        assert "--format" in live.ctx("export", name, "--yes", status=1).stderr
    assert live.tree() == before
    assert live.json("export", "a.txt", "--format", "markdown")["format"] == "markdown"


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["put", "add", "update"])
def test_an_import_that_is_killed_leaves_nothing_and_can_be_run_again(live, colleague, moment):
    record_story(live)
    file = exported(live)
    done = subprocess.run(
        [sys.executable, "-c", KILLED_AT, "import", file, moment], cwd=colleague.dir, env=colleague.env
    )
    assert done.returncode == -signal.SIGKILL
    assert colleague.json("sessions", "--all") == [] and colleague.json("doctor", "--store")["ok"]
    assert colleague.json("import", file)["name"] == "story" and len(colleague.prompts()) == 3


def test_an_import_outlasts_a_gc_beside_it(live, colleague, monkeypatch):
    record_story(live)
    file, real, calls = exported(live), Contents.put, []

    def put(contents, value):
        calls.append(value)
        if len(calls) == 5:
            contents.sweep([])
        return real(contents, value)

    monkeypatch.setattr(Contents, "put", put)
    colleague.ctx("import", file)
    assert colleague.json("doctor", "--store")["ok"]
    assert "Write a." in colleague.ctx("show", "1.1", "--request").stdout
