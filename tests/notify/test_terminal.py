"""Notifications on a real pseudo-terminal, and in a real tmux."""

import os
import pty
import shutil
import subprocess

import pytest

from ctxproxy.notify.terminal import Terminal
from ctxproxy.store import Alert
from tests.support.project import CTXPROXY, eventually


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def alert(message):
    return Alert("", 0, "bloat", "/app", message)


@pytest.mark.parametrize(
    ("term", "written"),
    [
        ("xterm-256color", b"\x1b]9;ctxproxy: a;b\\x1b[2J\x1b\\\a"),
        ("xterm-kitty", b"\x1b]99;;ctxproxy: a;b\\x1b[2J\x1b\\\a"),
        ("foot", b"\x1b]777;notify;ctxproxy;a,b\\x1b[2J\x1b\\\a"),
        ("tmux-256color", b"\x1bPtmux;\x1b\x1b]9;ctxproxy: a;b\\x1b[2J\x1b\x1b\\\x1b\\\a"),
        ("linux", b"\a"),
    ],
)
def test_nothing_is_drawn_and_a_name_cannot_steer_the_terminal(terminal, term, written):
    Terminal(terminal[1], {"TERM": term}).send(alert("a;b\x1b[2J"))
    assert os.read(terminal[0], 1000) == written


def test_it_needs_no_setting_and_one_turns_it_off(project, terminal):
    def try_channels(**settings):
        argv, env = [*CTXPROXY, "alerts", "--test"], project.env | settings
        return subprocess.run(argv, env=env, cwd=project.dir, stdout=subprocess.PIPE, stderr=terminal[1]).stdout

    assert try_channels() == b"terminal  sent\n"
    assert os.read(terminal[0], 1000).startswith(b"\x1b]9;ctxproxy: This is a test")
    assert try_channels(CTXPROXY_TERMINAL_NOTIFY="off") == b""


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_tmux_shows_a_name_as_it_is(tmp_path_factory, terminal):
    socket = tmp_path_factory.mktemp("tmux") / "s"
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8"}
    tmux = ["tmux", "-S", socket, "-f", os.devnull]

    def ask(*words):
        return subprocess.run([*tmux, *words], env=env, capture_output=True, text=True).stdout

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal[1])
    with subprocess.Popen([*tmux, "new-session", "cat"], env=env, start_new_session=True, **streams):
        try:
            eventually(lambda: ask("list-clients"))
            inside = env | {"TMUX": f"{socket},0,0", "TMUX_PANE": "%0"}
            Terminal(terminal[1], inside).send(alert("#(echo x)#{pid}.log is 12% of %Y"))
            assert "message: ctxproxy: #(echo x)#{pid}.log is 12% of %Y" in ask("show-messages")
        finally:
            ask("kill-server")
