"""One long-lived agent process that speaks in lines."""

import json
import os
import signal
import subprocess
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from tests.support.netns import network_is_private

BIN = Path(__file__).resolve().parents[3] / ".agents" / "bin"
API_KEY = "sk-ant-made-up-0123456789abcdefghij"
TIMEOUT = 90


class AgentError(AssertionError):
    pass


def require_private_network():
    if not network_is_private():
        raise AgentError("real agents run only after enter_private_network() has succeeded")


def write_once(path, content):
    """Leaves alone what a test, or the agent's last run, put there."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


class Agent:
    """A turn that fails, on an API error say, returns the agent's message. Only a broken agent raises."""

    name: str
    hosts: tuple[str, ...]
    """The API hosts to route to the model."""
    full_window = 990_000
    """Reported as `Say(input_tokens=...)`, this makes the agent compact, at the latest on the next prompt."""
    terminal_ready: str
    """On the screen once the terminal UI takes a prompt."""

    def __init__(self, cwd, home, launcher=(), env=None, extra=(), resume=False, timeout=TIMEOUT):
        self.cwd, self.home = Path(cwd), Path(home)
        self.launcher, self.extra, self.resume, self.timeout = list(launcher), list(extra), resume, timeout
        self.env = self.prepare_home(home, cwd) | {name: str(value) for name, value in (env or {}).items()}
        self.events = []
        """Each line of output: an object if it was JSON, otherwise {"line": text}."""
        self._stderr = deque(maxlen=200)
        self._changed = threading.Condition()
        self._ended = False

    @classmethod
    def prepare_home(cls, home, cwd):
        """Writes the settings that let the agent start with no dialog, and returns its whole environment."""
        home = Path(home)
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        return {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            **cls._configure(home, Path(cwd).resolve()),
        }

    @classmethod
    def one_turn_argv(cls, prompt):
        """Run it with no standard input."""
        raise NotImplementedError

    @classmethod
    def terminal_argv(cls):
        return [cls.name]

    def say(self, prompt):
        self.start(prompt)
        return self.finish()

    def start(self, prompt):
        raise NotImplementedError

    def finish(self):
        """Waits for the turn's end and returns its text."""
        raise NotImplementedError

    def interrupt(self):
        """Stops the turn as Esc would, and waits for its end in place of `finish`."""
        raise NotImplementedError

    def steer(self, prompt):
        """Types a message while a turn runs."""
        raise NotImplementedError

    def compact(self):
        raise NotImplementedError

    def own_rewind(self, turns):
        """Drops the last `turns` turns with the agent's own rewind."""
        raise NotImplementedError

    def fork(self):
        """Carries on in a copy of the conversation."""
        raise NotImplementedError

    def clear(self):
        """Starts a new conversation in the same process."""
        raise NotImplementedError

    def switch_model(self):
        """To an older model of the same provider."""
        raise NotImplementedError

    @classmethod
    def offers(cls, method):
        """Whether the agent's protocol has what this method needs."""
        return getattr(cls, method) is not getattr(Agent, method)

    @property
    def stderr(self):
        return "".join(list(self._stderr))

    def __enter__(self):
        require_private_network()
        if not (BIN / self.name).exists():
            raise AgentError(f"{self.name} is not installed: run scripts/install-agents")
        self.process = subprocess.Popen(
            [str(word) for word in (*self.launcher, *self._argv())],
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_stdout, self._read_stderr)]
        for reader in self._readers:
            reader.start()
        try:
            self._connect()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self.process.stdin.close()
        for stop in (self._ask_to_quit, self.process.terminate):
            stop()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
                break
        self.kill()

    def kill(self):
        """Ends the launcher, the agent and what is left of its tools, with no chance to tidy up."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait_for(self, wanted, what, since=0):
        """The first event from `since` on that `wanted` accepts."""

        def found():
            return next((event for event in self.events[since:] if wanted(event)), None)

        with self._changed:
            self._changed.wait_for(lambda: found() or self._ended, self.timeout)
        if event := found():
            return event
        self._readers[1].join(1)
        raise self._error(f"{'exited' if self._ended else 'timed out'} while we waited for {what}")

    @classmethod
    def _configure(cls, home, cwd):
        raise NotImplementedError

    def _argv(self):
        raise NotImplementedError

    def _connect(self):
        pass

    def _ask_to_quit(self):
        """For an agent that outlives its input."""

    def _send(self, message):
        """Returns where the events that follow it begin."""
        position = len(self.events)
        try:
            print(json.dumps(message), file=self.process.stdin, flush=True)
        except OSError as error:
            self._readers[1].join(1)
            raise self._error("no longer reads its input") from error
        return position

    def _error(self, what):
        recent = "\n".join(json.dumps(event)[:400] for event in self.events[-8:])
        return AgentError(f"{self.name} {what}\n--- last output\n{recent}\n--- stderr\n{self.stderr}")

    def _read_stdout(self):
        with self.process.stdout as lines:
            for line in lines:
                event = {"line": line}
                if line.startswith("{"):
                    with suppress(ValueError):
                        event = json.loads(line)
                with self._changed:
                    self.events.append(event)
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _read_stderr(self):
        with self.process.stderr as lines:
            for line in lines:
                self._stderr.append(line)


class RpcAgent(Agent):
    """JSON-RPC, one message a line."""

    _requests = 0

    def request(self, method, **params):
        self._requests += 1
        self._send({"jsonrpc": "2.0", "id": self._requests, "method": method, "params": params})
        return self._requests

    def notify(self, method, **params):
        self._send({"jsonrpc": "2.0", "method": method, "params": params})

    def response(self, request):
        return self.wait_for(lambda event: event.get("id") == request and "method" not in event, f"reply {request}")

    def call(self, method, **params):
        response = self.response(self.request(method, **params))
        if "error" in response:
            raise self._error(f"refused {method}: {response['error']}")
        return response["result"]

    def _notifications(self, method, since):
        return [event["params"] for event in self.events[since:] if event.get("method") == method]
