"""Trying each installed agent, in a process of its own that can reach nothing but loopback."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ctxproxy import jsonio
from ctxproxy.agents import problems, profiles
from ctxproxy.doctor.finding import Finding
from ctxproxy.doctor.homes import SETUPS
from ctxproxy.text import wording

_LOOPBACK_ONLY = (
    '(version 1)(allow default)(deny network-outbound (remote ip))(allow network-outbound (remote ip "localhost:*"))'
)
_ISOLATORS = (
    ("unshare", "--net"),
    ("unshare", "--map-root-user", "--net"),
    ("sandbox-exec", "-p", _LOOPBACK_ONLY),
)
_AT_ONCE = 2
_NO_ISOLATION = (
    "Not tried, since this system lets ctxproxy make no private network. `--no-isolation` tries it all the same,"
    " with its proxy variables leading nowhere."
)


def tried_agents(*, isolated: bool) -> Iterator[Finding]:
    yield from (Finding("agent profiles", "failed", problem) for problem in problems())
    for name in sorted(profiles().keys() - SETUPS.keys()):
        yield Finding(name, "skipped", "Its profile comes from another package and was loaded. The agent is not tried.")
    installed = [name for name in sorted(SETUPS) if shutil.which(name)]
    isolator = _isolator() if isolated and installed else ()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        trials = {name: pool.submit(_tried, name, isolator) for name in installed if isolator is not None}
        for name in sorted(SETUPS):
            if name in trials:
                yield trials[name].result()
            else:
                yield Finding(name, "skipped", _NO_ISOLATION if name in installed else "not on PATH")


def _isolator() -> tuple[str, ...] | None:
    for words in _ISOLATORS:
        if shutil.which(words[0]) and subprocess.run([*words, "true"], capture_output=True).returncode == 0:
            return words
    return None


def _tried(name: str, isolator: tuple[str, ...]) -> Finding:
    with TemporaryDirectory(prefix="ctxproxy-doctor-", ignore_cleanup_errors=True) as scratch:
        # The environment is empty, so the trial is told where this package is.
        environ = {"PATH": os.environ.get("PATH", ""), "HOME": scratch, "PYTHONPATH": str(Path(__file__).parents[2])}
        with subprocess.Popen(
            [*isolator, sys.executable, "-P", "-m", "ctxproxy.doctor.trial", name, scratch, *isolator[:1]],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as trial:
            out, err = trial.communicate()
            # Whatever the agent left running.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(trial.pid, signal.SIGKILL)
    try:
        return Finding(**jsonio.loads(out))
    except ValueError:
        last = wording.one_line(err.decode(errors="replace").strip().rpartition("\n")[2], 200)
        return Finding(name, "failed", f"The trial itself broke: {last}. See whether `ctxproxy demo` runs.")
