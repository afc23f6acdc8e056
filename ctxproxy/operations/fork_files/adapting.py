"""Pointing a fork's links, scripts and local settings at the fork, where they name the original."""

import os
import re
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path
from stat import S_IMODE

from ctxproxy.operations.fork_files.copying import Link
from ctxproxy.operations.fork_files.kinds import is_virtualenv
from ctxproxy.operations.fork_files.path_map import PathMap

LARGEST_ADAPTED = 16_000_000
_LONGEST_SHEBANG = 127
_ABSOLUTE_PATH = re.compile(rb"""(?<![\w./])/[^\s'":;,]+""")
_HISTORIES = {".git", ".hg", ".sl", ".svn", ".jj", ".bzr"}


def leads_to(link: Link) -> str:
    """In the original."""
    return os.path.normpath(os.path.join(os.path.dirname(link.source), link.text))


def link_text(link: Link, moves: PathMap) -> str:
    """What the link holds in the fork: the way to the fork's copy of its target, or else to the same target."""
    old = leads_to(link)
    new = moves.path(old)
    if new == old and (real := os.path.realpath(old)) != moves.path(real):
        new = moves.path(real)
    return link.text if os.path.normpath(os.path.join(os.path.dirname(link.target), link.text)) == new else new


class Adapter:
    def __init__(self, moves: PathMap) -> None:
        self._moves = moves
        self._is_virtualenv = cache(is_virtualenv)
        self._real = cache(os.path.realpath)

    def is_of_an_installer(self, path: str) -> bool:
        """Whether this is a kind of file that Python's installers write whole paths into."""
        folder, name = os.path.split(path)
        above, folder_name = os.path.split(folder)
        if folder_name == "site-packages":
            return name.endswith((".pth", ".egg-link")) or (name.startswith("_") and name.endswith(".py"))
        return name in ("pyvenv.cfg", "direct_url.json") or (folder_name == "bin" and self._is_virtualenv(above))

    def adapt(self, path: str, relative: str) -> None:
        is_installed = self.is_of_an_installer(path)
        if not (is_installed or _may_name_the_project(relative.split("/"))):
            return
        with suppress(FileNotFoundError, PermissionError):
            status = os.lstat(path)
            if status.st_size > LARGEST_ADAPTED:
                return
            with open(path, "rb") as file:
                if b"\0" in (start := file.read(4096)):
                    return
                old = start + file.read()
            new = (self._with_other_names(old) if is_installed else self._moves).text(old)
            if new != old:
                os.chmod(path, 0o600)
                Path(path).write_bytes(self._runnable(new, os.path.basename(path)) if is_installed else new)
                os.chmod(path, S_IMODE(status.st_mode))
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _with_other_names(self, data: bytes) -> PathMap:
        """The person may have reached the original through a link when they installed into it."""
        known = self._moves.places
        paths = (Path(os.fsdecode(found)) for found in set(_ABSOLUTE_PATH.findall(data)))
        names = {str(each) for path in paths for each in (path, *path.parents)} - known.keys()
        others = {name: known[self._real(name)] for name in names if self._real(name) in known}
        return PathMap(known | others) if others else self._moves

    def _runnable(self, data: bytes, name: str) -> bytes:
        """The fork's path may be longer than the original's and have spaces, as in macOS's Application Support."""
        for place in map(os.fsencode, set(self._moves.places.values())):
            if name.startswith("activate"):
                data = re.sub(rb"(?m)^([^'\"\n]*?)(%b[^\s;)]*)" % re.escape(place), _quoted, data)
            found = re.match(rb"#!(%b\S*/(?:python|pypy)\S*)(.*)\n" % re.escape(place), data)
            if found and (len(found[0]) > _LONGEST_SHEBANG or b" " in place):
                # Both a shell command and a Python string, in the form that pip writes.
                python = re.sub(rb'([\\"$`])', rb"\\\1", found[1])
                data = b"#!/bin/sh\n'''exec' \"%b\"%b \"$0\" \"$@\"\n' '''\n" % (python, found[2]) + data[found.end() :]
        return data


def _quoted(found: re.Match[bytes]) -> bytes:
    return found[1] + os.fsencode(shlex.quote(os.fsdecode(found[2])))


def _may_name_the_project(parts: list[str]) -> bool:
    """Not the code of installed packages, where "/app" is a route and not the folder that the project happens to be."""
    if "node_modules" in parts:
        return parts[-2] == ".bin" or (parts[-2] == "node_modules" and parts[-1].startswith("."))
    if _HISTORIES.intersection(parts):
        return parts[-2:] == [".git", "config"]
    return "site-packages" not in parts
