"""`run` leaves the terminal, the signals, stdout and the exit status to its child."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.project import CTXPROXY, eventually
from tests.support.served import MESSAGES, asking

LISTENER = """
import itertools, os, signal, sys
signals = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGWINCH}
assert not signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", os.getppid(), all(map(os.isatty, (0, 1, 2))), flush=True)
for count in itertools.count(1):
    number = signal.sigwait(signals)
    print(f" heard {count} {number.name}", flush=True)
    if number == signal.SIGTERM:
        sys.exit(42)
"""
WITHOUT_SIGWAITINFO = "import signal; del signal.sigwaitinfo; from ctxproxy.cli import main; main()"
CALL = f"import httpx; httpx.post({MESSAGES!r}, json={asking('Hi.')!r}, timeout=60).raise_for_status()"


@pytest.mark.slow
def test_stdin_stdout_and_status_are_the_childs_and_silence_is_explained(project):
    script = "cat; curl -s -x $HTTPS_PROXY --noproxy '' https://127.0.0.1:$0; kill -TERM $$"
    done = project.ctx(
        "run", "--", "sh", "-c", script, project.model.port, stdin="as typed", status=128 + signal.SIGTERM
    )
    assert done.stdout == "as typed"
    assert "no model traffic" in done.stderr and f"only 127.0.0.1:{project.model.port}" in done.stderr


@pytest.mark.slow
def test_more_connections_than_macos_allows_files_and_the_child_keeps_its_limit(project):
    crowd = f"""
import httpx, os, resource, socket
soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (1000, hard))
port = int(os.environ["HTTPS_PROXY"].rpartition(":")[2])
idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(300)]
{CALL}
print(soft)
"""
    argv = ["sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh", *CTXPROXY, "run", "--", sys.executable, "-c", crowd]
    done = subprocess.run(argv, cwd=project.dir, env=project.env, capture_output=True, text=True)
    assert (done.stdout, project.prompts()) == ("256\n", ["Hi."]), done.stderr


@pytest.mark.slow
def test_a_command_that_is_not_there(project):
    assert "PATH" in project.ctx("run", "--", "no-such-agent", status=127).stderr
    assert "folder" in project.ctx("run", "--", "./src", status=126).stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
@pytest.mark.parametrize("as_on_macos", [False, True])
def test_keys_and_signals_reach_the_child_once_in_tmux(project, as_on_macos):
    def tmux(*words):
        argv = ["tmux", "-S", "../tmux", *words]
        return subprocess.run(argv, cwd=project.dir, env=project.env, capture_output=True, text=True, check=True).stdout

    def shown(text):
        return eventually(lambda: text in (screen := tmux("capture-pane", "-pJ")) and screen, 90)

    project.write("listener.py", LISTENER)
    ctxproxy = [sys.executable, "-c", WITHOUT_SIGWAITINFO] if as_on_macos else CTXPROXY
    tmux("new-session", "-d", "-x", "200", "-y", "50", "bash --norc")
    try:
        tmux("send-keys", shlex.join([*ctxproxy, "run", "--", sys.executable, "listener.py"]), "Enter")
        run = int(shown(" True").partition("ready ")[2].split()[0])
        tmux("send-keys", "C-c")
        shown("heard 1 SIGINT")
        # `run` takes its signals in order, so a second SIGINT would come before this one.
        os.kill(run, signal.SIGUSR1)
        shown("heard 2 SIGUSR1")
        tmux("send-keys", "C-z")
        shown("Stopped")
        tmux("send-keys", "fg; echo status=$?", "Enter")
        # Without `sigwaitinfo`, a SIGINT for `run` in the foreground is taken to be from the keyboard.
        os.kill(run, third := signal.SIGUSR1 if as_on_macos else signal.SIGINT)
        shown(f"heard 3 {third.name}")
        os.kill(run, signal.SIGTERM)
        shown("status=42")
    finally:
        tmux("kill-server")


@pytest.mark.slow
def test_a_run_inside_a_run_records_once(project):
    project.write("../bin/ctxproxy", f'#!/bin/sh\nexec {shlex.join(CTXPROXY)} "$@"\n')
    project.write("../bin/claude", f'#!/bin/sh\necho "$1"\nexec {shlex.join([sys.executable, "-c", CALL])}\n')
    for program in (project.root / "bin").iterdir():
        program.chmod(0o755)
    env = {"PATH": f"{project.root / 'bin'}:{os.environ['PATH']}", "CTXPROXY_ROUTE": ""}
    route, script = f"api.anthropic.com={project.model.url}", 'eval "$(ctxproxy shell-init)"; claude "two words"'
    done = project.ctx("run", "--route", route, "--", "sh", "-c", script, env=env)
    assert done.stdout == "two words\n"
    assert "no model traffic" not in done.stderr and done.stderr.count("1 turn") == 1
    with project.app() as app:
        assert len(app.store.nodes.calls_in(str(project.dir))) == len(project.model.calls) == 1


@pytest.mark.slow
def test_no_fork_handler_runs_while_the_agent_is_started(project):
    """One that imports a module hangs if another thread was importing it at that moment."""
    code = "import os, ctxproxy.cli; os.register_at_fork(after_in_child=lambda: os._exit(9)); ctxproxy.cli.main()"
    argv = [sys.executable, "-c", code, "run", "--", "sh", "-c", "exit 3"]
    assert subprocess.run(argv, cwd=project.dir, env=project.env, capture_output=True).returncode == 3


@pytest.mark.slow
def test_the_agent_dies_of_a_closed_pipe_as_it_would_outside(project):
    project.ctx("run", "--", "sh", "-c", "kill -PIPE $$", status=128 + signal.SIGPIPE)
