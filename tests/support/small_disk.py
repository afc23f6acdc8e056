"""A file system of a few megabytes that only one process and its children see."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


def run_on_small_disk(module, folder, megabytes):
    """Runs the module with the folder as its argument, and gives its output."""
    mount = f'mount -t tmpfs -o size={megabytes}m none "$0"'
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*namespace, mount, folder], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system here")
    argv = [*namespace, f'{mount} && exec "$@" "$0"', folder, sys.executable, "-m", module]
    done = subprocess.run(argv, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def filled(disk, but=0):
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - but))
    try:
        yield
    finally:
        (disk / "ballast").unlink()
