"""Which files' text a shell command shows or holds."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

_TAKES_A_PATTERN = ("grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq")
_PRINTS = re.compile(r"z?cat|head|tail|tac|nl|bat|less|more|cut|sort|uniq|diff|strings|xxd|od|hexdump|base64|sqlite3")
_WRITES = ("cat", "echo", "printf", "tee")
_PREFIXES = re.compile(r"\w+=.*|sudo|env|time|command|then|do|else")
_HERE_DOCUMENT = re.compile(r"(?s)(<<[^\n]*)\n.*")
_LONGEST_COMMAND = 10_000


def operands(command: str, folder: str) -> Iterator[tuple[str, bool]]:
    """The files that a command prints, and with True those that it fills with its own words."""
    line = _HERE_DOCUMENT.sub(r"\1", command[:_LONGEST_COMMAND]).replace("\\\n", " ").replace("\n", " ; ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    stages: list[list[str]] = [[]]
    with suppress(ValueError):
        for word in lexer:
            if word and not word.strip("|&;()"):
                stages.append([])
            elif stages[-1] or not _PREFIXES.fullmatch(word):
                stages[-1].append(word)
    for path, *words in filter(None, stages):
        program = os.path.basename(path)
        targets = [word for before, word in zip(["", *words], words, strict=False) if before in (">", ">>")]
        names = [word for word in words if word[:1] not in "-<>" and word not in targets and not word.isdigit()]
        if program == "cd" and names:
            folder = os.path.join(folder, names[0])
        if program in _WRITES and (program not in ("cat", "tee") or "<<" in line or "echo " in line):
            yield from ((os.path.join(folder, each), True) for each in (names if program == "tee" else targets))
        if program in _TAKES_A_PATTERN or _PRINTS.fullmatch(program):
            yield from ((os.path.join(folder, each), False) for each in names[program in _TAKES_A_PATTERN :])
