"""What a scripted answer wants done, whichever agent does it."""

from dataclasses import dataclass

from ctxproxy.jsonio import Json


@dataclass(frozen=True)
class Shell:
    """Codex refuses `rm -rf` even with its sandbox off, but runs `rm -r`."""

    command: str


@dataclass(frozen=True)
class Read:
    path: str
    offset: int | None = None
    """The first line, counted from 1."""
    limit: int | None = None


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Edit:
    """A patch replaces whole lines, so for Codex `old` is whole lines, or part of a line that the model has read."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Subagent:
    prompt: str
    background: bool = False


@dataclass(frozen=True)
class ToolCall:
    """A call exactly as it goes on the wire. Text in place of arguments is the input of a free-form tool."""

    name: str
    arguments: Json | str


Intent = Shell | Read | Write | Edit | Subagent | ToolCall

shell = Shell
read = Read
write = Write
edit = Edit
subagent = Subagent
tool = ToolCall
