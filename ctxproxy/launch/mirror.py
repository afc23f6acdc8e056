"""A folder of links that looks like another folder with a few more files in it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ctxproxy.config import private_folder, write_private
from ctxproxy.sqlite.locks import file_lock


@contextmanager
def mirrored(real: Path, mirror: Path, added: Mapping[str, str]) -> Iterator[None]:
    """`added` has the text of each further file, by its relative path.

    What a program creates in the mirror, or puts in place of a link, is moved to the real folder afterwards. The mirror
    lasts, so that after a crash the next run does that.
    """
    files = {mirror / path: text for path, text in added.items()}

    def bring_in_step() -> None:
        with file_lock(mirror.with_suffix(".lock")):
            _sync(real, mirror, files)

    bring_in_step()
    try:
        yield
    finally:
        bring_in_step()


def _sync(real: Path, mirror: Path, added: Mapping[Path, str]) -> None:
    private_folder(mirror)
    ours = {path.relative_to(mirror).parts[0] for path in added if path.is_relative_to(mirror)}
    for name in {*os.listdir(mirror), *(os.listdir(real) if real.is_dir() else ()), *ours}:
        there, here = real / name, mirror / name
        if here in added:
            write_private(here, added[here].encode())
        elif name in ours:
            _sync(there, here, added)
        else:
            is_our_link = here.is_symlink() and here.readlink() == there
            if os.path.lexists(here) and not is_our_link:
                _move_back(here, there)
            if not os.path.lexists(there):
                here.unlink(missing_ok=True)
            elif not is_our_link:
                here.symlink_to(there)


def _move_back(made: Path, real: Path) -> None:
    """Of two versions of a file, the newer stays."""
    if made.is_dir() and not made.is_symlink() and real.is_dir():
        for each in list(made.iterdir()):
            _move_back(each, real / each.name)
        made.rmdir()
    elif made.is_file() and real.exists() and real.stat().st_mtime > made.stat().st_mtime:
        made.unlink()
    else:
        real.parent.mkdir(parents=True, exist_ok=True)
        # Where the real file is itself a link, as into a repository of dotfiles, that link stays.
        shutil.move(made, real.resolve())
