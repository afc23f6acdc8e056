"""Installing packages, which is the one thing that tests use the network for."""

import os
import sys

from tests.support.netns import run_with_network


def fetch(*argv, **variables):
    """Runs a command that may download. Returns its output."""
    done = run_with_network(
        list(map(str, argv)), env=os.environ | {name: str(each) for name, each in variables.items()}
    )
    assert done.returncode == 0, f"{argv} gave {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def installed_apart(folder, *packages):
    """The folder of commands of a new virtual environment with these packages."""
    fetch(sys.executable, "-m", "uv", "venv", "--python", sys.executable, folder)
    fetch(sys.executable, "-m", "uv", "pip", "install", "--python", folder / "bin/python", *packages)
    return folder / "bin"
