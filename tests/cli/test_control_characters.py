"""No recorded text, name or message can drive a terminal."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from ctxproxy.testing.model import Say, read, shell, write
from tests.support.project import BIG_LOG, CTXPROXY

HOSTILE = "\x1b]0;t\x07\x1b[31m\x9b2J\x9d\x7f\u202e\u2067\u200f\u2028"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u200f\u2028\ufffd]")
"""The last stands for a byte that is not UTF-8."""
REPORTS = """sessions; sessions --all; log; log --all; frames; frames --all; ops; show 1; show 1.2; diff 1;
search Hostile; bloat; context; alerts; status; replay 1; evict 1.2 --dry-run; rewind 1 --dry-run;
compare; rewind 1 --yes; undo --yes; rm --dry-run; gc"""


def hostile_session(live, model):
    """In a folder, with files, a model and words that all have such characters."""
    live.dir = live.dir.rename(live.root / f"app{HOSTILE}")
    live.write(f"{HOSTILE}.log", BIG_LOG)
    calls = [write(f"{HOSTILE}.txt", HOSTILE), shell(f"touch \"$(printf 'raw\\233name')\" # {HOSTILE}")]
    model.on("Hostile", Say(HOSTILE, calls=calls), Say(calls=[read(f"{HOSTILE}.log")]), Say(HOSTILE))
    agent = live.start()
    agent.body = lambda body=agent.body: body() | {"model": f"claude{HOSTILE}"}
    agent.say(f"Hostile {HOSTILE}")
    return agent


@pytest.mark.slow
def test_every_report_shows_them_harmlessly(live, model):
    agent = hostile_session(live, model)
    shown = {words: agent.say(words) for words in ("ctx log", "ctx bloat", "ctx rewind 1", f"ctx log --x{HOSTILE}")}
    live.ctx("mark", "here")
    [session] = live.json("sessions")
    shown["fork"] = live.ctx("fork", "--json").stdout
    for command in REPORTS.split(";"):
        words = command.replace("rm", f"rm {session['id']}").split()
        for form in ([], ["--json"]) if "--yes" not in words else ([],):
            done = live.ctx(*words, *form)
            shown[" ".join(words + form)] = done.stdout + done.stderr
    shown["error"] = live.ctx("show", HOSTILE, status=1).stderr
    # Into a pipe, a diff is a patch, and must be exact.
    del shown["diff 1"]
    assert [command for command, text in shown.items() if ACTIVE.search(text)] == []
    assert live.prompts() == [f"Hostile {HOSTILE}".strip()]
    assert json.loads(shown["log --json"])[0]["prompt"] == live.prompts()[0]


@pytest.mark.slow
def test_on_a_terminal_that_holds_for_a_diff_and_for_the_parsers_own_errors(live, model):
    hostile_session(live, model)
    live.stop()
    for words in (["diff", "1"], ["log", f"--{HOSTILE}"], ["log", HOSTILE], ["export", "-", "--format", "markdown"]):
        ours, theirs = pty.openpty()
        env = live.env | {"NO_COLOR": "1"}
        with subprocess.Popen([*CTXPROXY, *words], cwd=live.dir, env=env, stdin=theirs, stdout=theirs, stderr=theirs):
            os.close(theirs)
            shown = b""
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    shown += chunk
        os.close(ours)
        text = shown.decode(errors="replace").replace("\r\n", "\n")
        assert "\\x9b" in text and not ACTIVE.search(text), words
