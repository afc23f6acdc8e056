"""One turn of one agent, through the real proxy to the scripted model. It runs as a program, and prints a finding."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.agents import profile_named
from ctxproxy.config import Settings, private_folder
from ctxproxy.doctor.finding import Finding
from ctxproxy.doctor.homes import SETUPS
from ctxproxy.launch.running import proxy_for, why_nothing_was_recorded
from ctxproxy.network import Network
from ctxproxy.recording import Client
from ctxproxy.state.app import App
from ctxproxy.testing.model import Say, ScriptedModel
from ctxproxy.text import wording

PROMPT, ANSWER = "Say whether the line is clear.", "The line is clear."
_SECONDS = 90
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def trial(name: str, scratch: Path) -> Finding:
    profile, setup = profile_named(name), SETUPS[name]
    home, folder = private_folder(scratch / "home"), private_folder(scratch / "project")
    setup.write(home)
    command = profile.launch([name, *(profile.headless_arguments(PROMPT, setup.arguments) or ())])
    client = Client("doctor", str(folder))
    with ScriptedModel() as model, closing(App(Settings(scratch / "state", terminal_notify=False))) as app:
        model.on(PROMPT, Say(ANSWER))
        # As an outer proxy the model is a dead end, which keeps every other host out of reach.
        network = Network([f"{setup.host}={model.url}"], environ={"ALL_PROXY": model.url})
        with proxy_for(app, network, client) as run:
            environ = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
            said = _output_of(command, folder, environ | setup.variables | run.variables, scratch / "output")
        steps = [step for session in client.sessions for step in app.store.nodes.of_kind(session, "main")]
    last_words = f"It said: {wording.one_line(said.strip()[-300:], 300) or 'nothing'}"
    update = f"Update {profile.title} and ctxproxy, and report it if that does not help."
    if not run.service.traffic.model_calls:
        cause = why_nothing_was_recorded(run.service.traffic)
        return Finding(name, "failed", f"No call reached the proxy. Check that `{name}` starts. {cause} {last_words}")
    if model.rejections:
        return Finding(name, "failed", f"The scripted model refused a call: {model.rejections[0].rejection} {update}")
    if ANSWER not in said:
        return Finding(name, "failed", f"It did not get the answer. {update} {last_words}")
    if not any(step.text == PROMPT and step.outcome == "complete" for step in steps):
        return Finding(name, "failed", f"Its call went through, but was not recorded as a turn. {update}")
    return Finding(name, "ok", f"{profile.title} works: a turn went through and was recorded")


def _output_of(command: list[str], folder: Path, environ: dict[str, str], file: Path) -> str:
    # Not a pipe, which a process that the agent leaves behind would hold open.
    with file.open("wb") as output:
        try:
            subprocess.run(command, cwd=folder, env=environ, timeout=_SECONDS, stdout=output, stderr=output)
        except subprocess.TimeoutExpired:
            output.write(f" (stopped after {_SECONDS} seconds)".encode())
        except OSError as error:
            output.write(str(error).encode(errors="replace"))
    return file.read_text(errors="replace")


def _raise_loopback() -> None:
    """It is down in a new network namespace."""
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


if __name__ == "__main__":
    if sys.argv[3:] == ["unshare"]:
        _raise_loopback()
    sys.stdout.buffer.write(jsonio.dumps(trial(sys.argv[1], Path(sys.argv[2]).resolve())))
