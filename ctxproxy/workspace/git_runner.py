"""The one place that runs git: with none of the user's hooks, no fsmonitor and no optional locks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_OPTIONS = ("--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
# These choose the user's own settings. Any other GIT_ variable could point git at another repository or index.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class GitResult(NamedTuple):
    status: int
    """Negative if git is missing, hangs or is killed."""
    stdout: bytes
    stderr: str


def run_git(
    folder: Path | bytes,
    *arguments: str | bytes,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
) -> GitResult:
    """`env` adds variables, such as GIT_INDEX_FILE."""
    import subprocess

    inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in _KEPT_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, *arguments],
            cwd=folder,
            env={**inherited, **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=timeout,
            # Out of the terminal's process group: a Ctrl-C meant for the agent must not reach it.
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return GitResult(-1, b"", str(error))
    return GitResult(done.returncode, done.stdout, done.stderr.decode(errors="replace").strip())


def git_output(folder: Path | bytes, *arguments: str | bytes, stdin: bytes = b"") -> bytes | None:
    """None if git failed."""
    result = run_git(folder, *arguments, stdin=stdin)
    return result.stdout if result.status == 0 else None
