"""The server that Codex's terminal UI starts, and that outlives it."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.agents.base import TIMEOUT, AgentError, require_private_network


@contextmanager
def codex_daemon(cwd, env):
    """A daemon that is already up, with this environment, when a terminal UI starts."""
    require_private_network()
    argv = ["codex", "app-server", "daemon", "start"]
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, input="", capture_output=True, text=True, timeout=TIMEOUT)
        if done.returncode:
            raise AgentError(f"Codex's daemon did not start: {done.stderr}")
        yield
    finally:
        end_codex_daemon(env["HOME"])


def end_codex_daemon(home):
    """By process id, because `daemon stop` leaves the updater running. Also frees the daemon's 400 MB."""
    folder = Path(home).resolve() / ".codex"
    programs = folder / "packages" / "app-server-daemon"
    for record in (folder / "app-server-daemon").glob("*.pid"):
        with suppress(OSError, ValueError):
            pid = json.loads(record.read_text())["pid"]
            if Path(f"/proc/{pid}/exe").readlink().is_relative_to(programs):
                os.killpg(pid, signal.SIGKILL)
    shutil.rmtree(programs, ignore_errors=True)
