"""git's plumbing for one repository, with text in and out."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.git import common_dir, git_dir
from ctxproxy.workspace.git_runner import GitResult, run_git

# A partial clone would fetch what it lacks, and `git replace` would show other objects than those named.
_LOCAL_OBJECTS = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}


class GitFailed(CtxproxyError):
    """Its message is git's own."""


class NotStarted(GitFailed):
    """Nothing in the repository was changed."""


@dataclass(frozen=True)
class Git:
    top: str
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def own_dir(self) -> Path:
        """Holds this worktree's HEAD and index."""
        return Path(os.fsdecode(git_dir(os.fsencode(self.top))))

    @property
    def shared_dir(self) -> Path:
        """Holds the refs and objects of all worktrees."""
        return Path(os.fsdecode(common_dir(bytes(self.own_dir))))

    def using(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def attempt(self, *arguments: str, stdin: bytes | Iterable[str] = b"") -> GitResult:
        """Strings in `stdin` are its lines."""
        given = stdin if isinstance(stdin, bytes) else os.fsencode("".join(f"{line}\n" for line in stdin))
        # Faced with a damaged repository, git would go on to look for one in the folders above.
        env = {**_LOCAL_OBJECTS, "GIT_CEILING_DIRECTORIES": os.path.dirname(self.top), **self.env}
        return run_git(Path(self.top), *arguments, stdin=given, env=env)

    def run(self, *arguments: str, stdin: bytes | Iterable[str] = b"") -> bytes:
        result = self.attempt(*arguments, stdin=stdin)
        if result.status:
            raise GitFailed(result.stderr.partition("\n")[0] or f"git {arguments[0]} failed")
        return result.stdout

    def lines(self, *arguments: str, stdin: bytes | Iterable[str] = b"") -> list[str]:
        """With `-z`, its NUL-terminated fields."""
        return os.fsdecode(self.run(*arguments, stdin=stdin)).split("\0" if "-z" in arguments else "\n")[:-1]

    def walk(self, tips: Iterable[str], but: Iterable[str], *options: str) -> list[str]:
        """The commits reachable from `tips` and not from `but`, newest first. Missing objects are passed over."""
        if not (tips := sorted(tips)):
            return []
        given = [*tips, *(f"^{each}" for each in but)]
        return self.lines("rev-list", "--ignore-missing", "--stdin", *options, stdin=given)

    def reflog(self, *arguments: str) -> list[str]:
        return self.lines("log", "--walk-reflogs", "--no-show-signature", "--encoding=UTF-8", *arguments, "--")
