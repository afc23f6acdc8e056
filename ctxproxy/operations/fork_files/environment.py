"""The variables of a program in a fork. The person's shell may still have the original's virtualenv active."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ctxproxy.operations.fork_files.path_map import PathMap, is_inside

_LEFT_ALONE = ("HOME", "PWD", "OLDPWD", "_")
_ASK_FOR_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
_ASK_SECONDS = 10


def environment(moves: PathMap, folder: str, environ: Mapping[str, str]) -> dict[str, str]:
    moved = {
        name: value
        if name in _LEFT_ALONE or name.startswith("CTXPROXY_")
        else os.fsdecode(moves.text(os.fsencode(value)))
        for name, value in environ.items()
    }
    # A Python that the fork shares, such as conda's or the system's, may have the original installed as editable.
    roots = [root for site in _site_folders(folder, moved) for root in _import_roots(site)] if moves.places else []
    if own := [moves.path(root) for root in roots if moves.path(root) != root]:
        given = filter(None, moved.get("PYTHONPATH", "").split(os.pathsep))
        moved["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*given, *own]))
    return moved


def outside_virtualenvs(workspace: str, environ: Mapping[str, str]) -> set[str]:
    """The active ones that lie outside the workspace, and have it installed as editable."""
    python = shutil.which("python", path=environ.get("PATH"))
    named = (environ.get("VIRTUAL_ENV"), environ.get("UV_PROJECT_ENVIRONMENT"), python and Path(python).parents[1])
    folders = {os.path.realpath(os.path.join(workspace, each)) for each in named if each}
    return {
        folder
        for folder in folders
        if os.path.isfile(f"{folder}/pyvenv.cfg") and not is_inside(folder, workspace)
        for site in Path(folder).glob("lib*/*/site-packages")
        if any(is_inside(root, workspace) for root in _import_roots(site))
    }


def _site_folders(folder: str, environ: Mapping[str, str]) -> list[Path]:
    if python := shutil.which("python", path=environ.get("PATH")) or shutil.which("python3", path=environ.get("PATH")):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [python, "-I", "-B", "-c", _ASK_FOR_SITES]
            done = subprocess.run(
                command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ASK_SECONDS
            )
            return [Path(os.fsdecode(line)) for line in done.stdout.splitlines() if line.startswith(b"/")]
    return []


def _import_roots(site: Path) -> Iterator[str]:
    """Where editable installs import from. A .pth file lists such folders, and a finder the packages in them."""
    with suppress(OSError):
        for file in sorted(site.glob("*.pth")):
            lines = os.fsdecode(file.read_bytes()).splitlines()
            yield from (os.path.realpath(line.rstrip()) for line in lines if line.startswith("/"))
        for file in sorted(site.glob("_*editable*.py")):
            for mapping in re.findall(r"(?m)^MAPPING\b.*|\bmap_module\(.*", os.fsdecode(file.read_bytes())):
                for package in re.findall(r"'(/[^']*)'", mapping):
                    yield os.path.dirname(os.path.realpath(package.removesuffix("/__init__.py")))
