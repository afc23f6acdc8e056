"""Telling a command from a prompt. `ctx` is a common name in code, so "ctx context is nil" must reach the model."""

import re
import shlex
from collections.abc import Callable, Iterator

from ctxproxy.cli.commands import NAMES, STARTING
from ctxproxy.cli.parsing import Command, command_named

FIRST_WORDS = (*NAMES, "help", "yes", "no")
_TOKEN = re.compile(r"""(?:"[^"]*"|'[^']*')(?!\S)|\S+""")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?[,.:;?!]*")
"""As in a sentence: unquoted, with no digit, and nothing of a path or an option."""
_SENTENCE_WORD = re.compile(
    r"a|an|the|is|are|was|be|has|does|should|must|can|not|and|or|but|to|for|of|in|on|with|from"
    r"|it|this|that|me|my|we|you|what|why|how|please|\S+[,.:;?!]|\S+['’]\S+",
    re.IGNORECASE,
)


def yes_or_no(typed: str) -> str | None:
    return {"yes": "yes", "y": "yes", "no": "no", "n": "no"}.get(typed.strip().rstrip(".!").lower())


def command_words(typed: str, is_known: Callable[[str], bool]) -> list[str]:
    """The words after `ctx`, or none for a prompt. `is_known` tells the names of marks and sessions.

    A mistyped command is still a command, and gets its error: the model might try to carry it out by other means.
    """
    if not typed.startswith("ctx ") or "\n" in typed:
        return []
    name, *rest = _TOKEN.findall(typed)[1:] or [""]
    if name in ("help", "--help", "-h"):
        return ["help", *rest] if not rest or (len(rest) == 1 and rest[0] in NAMES) else []
    if name in ("yes", "no"):
        return [] if rest else [name]
    if name not in NAMES or _is_sentence(command_named(name), rest, is_known):
        return []
    try:
        return shlex.split(typed)[1:]
    except ValueError:
        return [name, *rest]


def _is_sentence(command: Command, tokens: list[str], is_known: Callable[[str], bool]) -> bool:
    words = [each for each in _arguments(command, tokens) if _WORD.fullmatch(each) and each != "last"]
    unknown = [word for word in words if not is_known(word)]
    if any(map(_SENTENCE_WORD.fullmatch, unknown)):
        return True
    takes = " ".join(name for name in command.argument_names() if not name.startswith("[--"))
    if "TEXT" in takes:
        return False
    # One unknown word may be a new name, or a typing mistake. A file's name has a dot or a slash.
    has_room = takes and "FILE" not in takes and command.name not in STARTING
    return len(unknown) > (1 if has_room else 0)


def _arguments(command: Command, tokens: list[str]) -> Iterator[str]:
    """Up to the first option with a value, since what follows may be that value with its quotes forgotten."""
    with_values = command.options_with_values()
    for token in tokens:
        if token == "--" or token in with_values:
            return
        yield token
