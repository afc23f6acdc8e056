import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.project import eventually

pytestmark = pytest.mark.install


def after_tab(shell, cwd, env, typed, expected):
    """Types into an interactive shell, until its screen has what is expected."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([shell, "-i"], cwd=cwd, env=env, start_new_session=True, **streams) as process:
        screen = bytearray()

        def shows(text):
            with suppress(BlockingIOError):
                screen.extend(os.read(ours, 65536))
            return text.encode() in screen

        try:
            os.write(ours, b"echo $((40 + 2))ready\n")
            eventually(lambda: shows("42ready"))
            os.write(ours, typed.encode() + b"\t")
            return eventually(lambda: shows(expected))
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_first_tab_completes_commands_options_and_names(shell, project):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    project.ctx("mark", "before-refactor")
    env = project.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TERM": "xterm"}

    def run(line):
        return subprocess.run(
            [shell, "-c", line], cwd=project.dir, env=env, check=True, capture_output=True, text=True
        ).stdout

    # With a second command the shell stays the parent, which is how it is recognised.
    assert f"{shell} completion installed" in run("ctxproxy --install-completion; true")
    for typed, whole in [
        ("ctxproxy rew", "rewind"),
        ("ctxproxy rewind --dry", "--dry-run"),
        ("ctxproxy rewind bef", "before-refactor"),
    ]:
        if shell == "fish":
            assert run(f"complete -C '{typed}'").split()[0] == whole
        else:
            assert after_tab(shell, project.dir, env, typed, whole[-3:])
