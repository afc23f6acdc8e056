"""Making a fork, and running a command in it."""

import subprocess
from pathlib import Path

IGNORED = ".env\n.venv\nnode_modules/\nout/\nbuild/\n*.db*\n*.log\n__pycache__/\n*.egg-info/\n"


def fork(live, *words, **options):
    """Of a session of one turn, which is recorded first if there is none."""
    if not live.model.calls:
        live.writing_turns(live.start(), "a")
        live.stop()
    (made,) = live.json("fork", *words, **options)
    return Path(made["dir"])


def sh(live, command, cwd=None, **variables):
    done = subprocess.run(
        command, shell=True, cwd=cwd or live.dir, env=live.env | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
