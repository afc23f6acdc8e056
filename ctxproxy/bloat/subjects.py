"""Which file a call reads, so that reads in pieces add up."""

import os
import re
import shlex

from ctxproxy.agents import tools
from ctxproxy.dialects import Block

_READ_TOOL = re.compile(r"read|view|open|cat", re.IGNORECASE)
_READERS = ("cat", "head", "tail", "sed", "nl", "awk", "bat", "less")
_SCRIPTED = ("sed", "awk")
_TAKE_A_VALUE = {"head": ("-n", "-c"), "tail": ("-n", "-c"), "sed": ("-e",), "awk": ("-F", "-v")}
_OPERATORS = ("|", "&&", ";", "||")


def file_read_by(call: Block, workspace: str) -> str | None:
    """Relative to the workspace if it lies there."""
    if commands := tools.commands(call):
        paths = [_file_printed_by(command) for command in commands]
    else:
        is_view = isinstance(call.arguments, dict) and call.arguments.get("command") == "view"
        paths = [*tools.paths(call)] if is_view or _READ_TOOL.search(call.name) else []
    named = {relative(path, workspace) if path else None for path in paths}
    return named.pop() if len(named) == 1 else None


def relative(path: str, workspace: str) -> str:
    if path.startswith("~"):
        return path
    whole = os.path.normpath(os.path.join(workspace, path))
    return whole.removeprefix(workspace.rstrip("/") + "/")


def _file_printed_by(command: str) -> str | None:
    lexer = shlex.shlex(command[:2000], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return None
    stages: list[list[str]] = [[]]
    for word in words:
        if word in _OPERATORS:
            stages.append([])
        else:
            stages[-1].append(word)
    folder = ""
    files: set[str] = set()
    for program, *arguments in filter(None, stages):
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[0])
        elif program not in _READERS or any(word.startswith((">", "-i", "<<")) for word in arguments):
            return None
        else:
            files.update(os.path.join(folder, name) for name in _operands(program, arguments))
    return files.pop() if len(files) == 1 else None


def _operands(program: str, arguments: list[str]) -> list[str]:
    valued = _TAKE_A_VALUE.get(program, ())
    before = ["", *arguments]
    operands = [
        word for word, flag in zip(arguments, before, strict=False) if word[:1] not in "-+<" and flag not in valued
    ]
    return operands[1:] if program in _SCRIPTED and "-e" not in arguments else operands
