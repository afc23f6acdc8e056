"""What the commands of one answer may do to the repository, to judge by their words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from ctxproxy.agents import programs, shell
from ctxproxy.agents.shell import Stage

Kind = Literal["head", "branch", "tag", "stash", "index", "progress"]

_ALL: tuple[Kind, ...] = ("head", "branch", "tag", "stash", "index", "progress")
_WRITES: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(("add", "stage", "rm", "mv", "restore", "apply", "update-index", "read-tree"), ("index",)),
    **dict.fromkeys(("commit", "reset"), ("branch", "index", "progress")),
    **dict.fromkeys(("checkout", "switch", "bisect"), ("head", "branch", "index", "progress")),
    **dict.fromkeys(("branch", "worktree"), ("head", "branch")),
    "fetch": ("tag",),
    "tag": ("tag",),
    "stash": ("stash", "index", "progress"),
}
_LEAVE_IT_ALONE = {
    *programs.GIT_READERS,
    "clean",
    "gc",
    "fsck",
    "prune",
    "repack",
    "pack-refs",
    "archive",
    "format-patch",
}
# A command with one of these as its first argument only lists, as does a bare `git branch` or `git tag`.
_LISTING = re.compile(
    r"list|show|-[alrv]+|-n\d*|--(list|all|remotes|show-current|(no-)?(contains|merged)|points-at|sort|format).*"
)
_MAKE_NO_COMMIT = {*_WRITES, "init"} - {"commit"}
_MESSAGE_OPTION = re.compile(r"-[a-z]*m|--message")
_HERE_DOCUMENT = re.compile(r"<<[^\n]*\n\s*([^\n]+)")


@dataclass
class GitClaims:
    kinds: set[Kind] = field(default_factory=set)
    """What its git commands write."""
    is_opaque: bool = False
    """It runs a program that may do anything, git included."""
    staging: list[str] | None = field(default_factory=list)
    """The paths that it stages, with all below them. None if it may stage any."""
    branches: list[str] | None = field(default_factory=list)
    """The words of its commands that write only the branches they name. None if it may move any."""
    subjects: list[str] | None = field(default_factory=list)
    """Of the commits that it makes. None if they cannot be told."""
    pushes: list[list[str]] = field(default_factory=list)
    """The arguments of each `git push`."""


def git_claims_of(commands: Iterable[str]) -> GitClaims:
    claims = GitClaims()
    for command in commands:
        for stage in shell.stages(command):
            if stage.program == "git":
                _add_git(claims, programs.git_words(stage), command)
            elif programs.reach_of(stage).scope == "anything":
                claims.is_opaque = True
    return claims


def _add_git(claims: GitClaims, words: list[str], command: str) -> None:
    verb, *arguments = words or ["status"]
    operands = Stage(words).operands
    if verb == "push":
        claims.pushes.append(arguments)
    if verb in ("branch", "tag", "stash", "worktree") and _LISTING.fullmatch(
        (arguments or ["list" * (verb != "stash")])[0]
    ):
        return
    # Any other verb, an alias too, may write all of it.
    kinds = _WRITES.get(verb, () if verb in _LEAVE_IT_ALONE else _ALL)
    if (verb, operands[:1]) == ("stash", ["branch"]):
        kinds = _ALL
    elif verb == "reflog" and operands[:1] in (["expire"], ["delete"], ["drop"]):
        kinds = ("stash",)
    elif verb == "fetch" and any(":" in each for each in operands[1:]):
        kinds = ("tag", "branch")
    if not kinds:
        return
    claims.kinds.update(kinds)
    is_literal = bool(operands) and not any(re.search(r"[$`{:]|^[./*]*$", each) for each in operands)
    if "index" in kinds:
        claims.staging = _plus(claims.staging, operands if verb in ("add", "rm", "mv") and is_literal else None)
    if "branch" in kinds:
        is_named = (
            verb in ("branch", "checkout", "switch") and is_literal and {"-m", "-M", "--move"}.isdisjoint(arguments)
        )
        claims.branches = _plus(claims.branches, arguments if is_named else None)
    if verb not in _MAKE_NO_COMMIT:
        claims.subjects = _plus(claims.subjects, _subjects(arguments, command) if verb == "commit" else None)


def _subjects(arguments: list[str], command: str) -> list[str] | None:
    message = next((value for option, value in pairwise(arguments) if _MESSAGE_OPTION.fullmatch(option)), "")
    found = (
        _HERE_DOCUMENT.findall(command)
        if "<<" in message or ("cat" in message and "$(" in message)
        else message.strip().splitlines()[:1]
    )
    return found if found and not re.search(r"[$`]", "".join(found)) else None


def _plus(known: list[str] | None, more: list[str] | None) -> list[str] | None:
    return None if known is None or more is None else known + more
