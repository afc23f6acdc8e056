"""What an edit tool was asked to write, whichever agent's tool it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ctxproxy.agents import tools
from ctxproxy.dialects import Block

_OLD_KEYS = ("old_string", "oldString", "oldText", "old_text", "old_str")
_NEW_KEYS = ("new_string", "newString", "newText", "new_text", "new_str")
_CONTENT_KEYS = ("content", "file_text", "contents")
_EVERY_KEYS = ("replace_all", "replaceAll", "allow_multiple")
_PATCH = re.compile(r"\*\*\* Begin Patch.*?\*\*\* End Patch", re.DOTALL)
_FILE_IN_PATCH = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n((?:(?!\*\*\* \w+ (?:File|Patch)).*\n)*)", re.M)


@dataclass(frozen=True)
class Replacement:
    old: str
    new: str
    is_everywhere: bool = False


@dataclass(frozen=True)
class Edit:
    """With neither content nor replacements, only the file is known."""

    path: str
    content: str | None = None
    replacements: tuple[Replacement, ...] = ()
    deletes: bool = False


def edits_of(call: Block) -> list[Edit]:
    if not tools.is_editor(call):
        return []
    arguments = tools.fields(call)
    content = _text(arguments, _CONTENT_KEYS)
    listed = arguments.get("edits")
    replacements = tuple(filter(None, map(_replacement, [arguments, *(listed if isinstance(listed, list) else ())])))
    if content is not None or replacements:
        # A tool that appends or inserts has content too.
        whole = None if re.search("append|insert", f"{call.name} {arguments.get('mode', '')}") else content
        return [Edit(path, whole, replacements) for path in tools.paths(call)]
    patched = {edit.path: edit for patch in _PATCH.findall(tools.argument_text(call)) for edit in _in_patch(patch)}
    return [patched.get(path, Edit(path)) for path in dict.fromkeys(tools.paths(call))]


def _replacement(arguments: Any) -> Replacement | None:
    if not isinstance(arguments, dict):
        return None
    old, new = _text(arguments, _OLD_KEYS), _text(arguments, _NEW_KEYS)
    return None if old is None else Replacement(old, new or "", any(arguments.get(key) for key in _EVERY_KEYS))


def _text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)


def _in_patch(patch: str) -> Iterator[Edit]:
    # In a script, the patch is a string literal.
    for action, path, body in _FILE_IN_PATCH.findall(patch if "\n" in patch else tools.unescaped(patch)):
        lines = [line for line in body.splitlines(keepends=True) if not line.startswith("***")]
        if action == "Add":
            yield Edit(path.strip(), "".join(line[1:] for line in lines))
        elif action == "Delete":
            yield Edit(path.strip(), deletes=True)
        elif "*** Move to: " not in body:
            hunks = [list(hunk) for is_header, hunk in groupby(lines, lambda line: line[:2] == "@@") if not is_header]
            yield Edit(path.strip(), None, tuple(Replacement(_side(hunk, "+"), _side(hunk, "-")) for hunk in hunks))


def _side(hunk: list[str], without: str) -> str:
    return "".join(line[1:] or line for line in hunk if not line.startswith(without))
