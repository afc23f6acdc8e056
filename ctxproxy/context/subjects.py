"""Which file a call reads, so that reads in pieces add up."""

import os
import re
import shlex

from ctxproxy.agents import tools
from ctxproxy.dialects import Block

_READ_TOOL = re.compile(r"read|view|open|cat", re.IGNORECASE)
_READERS = ("cat", "head", "tail", "sed", "nl", "awk", "bat", "less", "cut")
_SAY_LITTLE = ("echo", "printf", "wc", "true")
_SCRIPTED = ("sed", "awk")
_COUNTS = ("-n", "-c", "--lines", "--bytes")
_TAKE_A_VALUE = {"head": _COUNTS, "tail": _COUNTS, "sed": ("-e",), "awk": ("-F", "-v"), "cut": ("-c", "-d", "-f")}
_ERRORS_REDIRECTED = re.compile(r"\s2>\s*(?:&1|/dev/null)")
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
    lexer = shlex.shlex(
        _ERRORS_REDIRECTED.sub("", command[:2000]).replace("\n", " ; "), posix=True, punctuation_chars=True
    )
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
    for path, *arguments in filter(None, stages):
        program = os.path.basename(path)
        if any(word.startswith((">", "-i", "--in-place", "<<")) for word in arguments):
            return None
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[0])
        elif program in _READERS:
            files.update(os.path.normpath(os.path.join(folder, name)) for name in _operands(program, arguments))
        elif program not in _SAY_LITTLE:
            return None
    return files.pop() if len(files) == 1 else None


def _operands(program: str, arguments: list[str]) -> list[str]:
    valued = _TAKE_A_VALUE.get(program, ())
    before = ["", *arguments]
    operands = [
        word for word, flag in zip(arguments, before, strict=False) if word[:1] not in "-+<" and flag not in valued
    ]
    return operands[1:] if program in _SCRIPTED and "-e" not in arguments else operands
