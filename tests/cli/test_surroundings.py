"""A command whose streams or folder are not as usual."""

import os
import shlex
import subprocess

import pytest

from ctxproxy.testing.model import Say, write
from tests.support.project import CTXPROXY


def in_shell(project, line):
    script = f'ctx() {{ {shlex.join(CTXPROXY)} "$@"; }}; {line}'
    done = subprocess.run(["sh", "-c", script], cwd=project.dir, env=project.env, capture_output=True, text=True)
    assert "Error" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&-"])
@pytest.mark.slow
def test_a_closed_stream_is_no_obstacle(live, closing):
    live.writing_turns(live.start(), "a")
    assert in_shell(live, f"ctx rewind 1 --yes {closing}").returncode == 0
    assert live.written() == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["sessions", "sessions --json", "shell-init"])
def test_output_that_cannot_be_written_is_a_failure_told_once(project, command):
    done = in_shell(project, f"ctx {command} > /dev/full")
    assert (done.returncode, done.stderr.count("No space left")) == (1, 1)


@pytest.mark.slow
def test_undo_works_from_a_folder_that_the_rewind_deleted(live, model):
    model.on("Go.", Say(calls=[write("new/a.txt", "a\n")]), Say("Done."))
    live.start().say("Go.")
    done = in_shell(live, "cd new && ctx rewind 1 --yes && ctx status && ctx undo --yes && ctx run -- true")
    assert live.read("new/a.txt") == "a\n"
    assert "turn 0" in done.stdout and "`cd` to one that exists" in done.stderr
