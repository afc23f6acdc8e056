"""A program in a real terminal, driven through a tmux server of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support.agents.base import TIMEOUT, AgentError, require_private_network
from tests.support.agents.codex_daemon import end_codex_daemon


class Terminal:
    """`env` is the program's whole environment, as `prepare_home` returns it."""

    def __init__(self, argv, cwd, env, columns=160, rows=50):
        self.argv, self.cwd, self.env = argv, cwd, {"TERM": "xterm-256color", **env}
        self._size = ["-x", columns, "-y", rows]

    def start(self):
        require_private_network()
        # A socket's path must be short, and pytest's folders are not.
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))
        # The last screen explains a crash.
        (self._folder / "config").write_text("set -g remain-on-exit on\nset -g status off\nset -s escape-time 0\n")
        command = ["env", "-i", *(f"{name}={value}" for name, value in self.env.items()), *self.argv]
        self._pid = int(self._tmux("new-session", "-dP", "-F", "#{pane_pid}", *self._size, "-c", self.cwd, *command))
        return self

    def type(self, text, enter=True):
        before = self.screen()
        self._tmux("send-keys", "-l", "--", text)
        if enter:
            # Agents take an Enter that they read right behind the text for part of a paste, so wait for its echo.
            deadline = time.monotonic() + 10
            while self.screen().count(text[-12:]) <= before.count(text[-12:]) and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(0.4)
            self.press("Enter")

    def press(self, *keys):
        """By tmux's names: Enter, Escape, C-c, Down."""
        self._tmux("send-keys", *keys)

    def screen(self):
        """With what has scrolled off it."""
        return self._tmux("capture-pane", "-p", "-J", "-S", "-")

    def wait_for(self, text, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while True:
            over = self.exited or time.monotonic() > deadline
            if text in (screen := self.screen()):
                return screen
            if over:
                raise AgentError(f"{text!r} did not appear. The screen:\n{screen.rstrip()}")
            time.sleep(0.05)

    @property
    def exited(self):
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def close(self):
        running = not self.exited
        self._tmux("kill-server")
        if running:
            self._end_process_group()
        if "HOME" in self.env:
            end_codex_daemon(self.env["HOME"])
        shutil.rmtree(self._folder)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def _end_process_group(self):
        """The hang-up gets two seconds to work."""
        with suppress(ProcessLookupError):
            for _ in range(40):
                os.killpg(self._pid, 0)
                time.sleep(0.05)
            os.killpg(self._pid, signal.SIGKILL)

    def _tmux(self, *words):
        argv = ["tmux", "-u", "-S", self._folder / "socket", "-f", self._folder / "config", *words]
        done = subprocess.run(
            [str(word) for word in argv], env={"PATH": os.environ["PATH"]}, capture_output=True, text=True, timeout=30
        )
        if done.returncode:
            raise AgentError(f"tmux {words[0]} failed: {done.stderr}")
        return done.stdout
