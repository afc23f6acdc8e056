"""Fitting text to a terminal, where a character may take two columns or none."""

import re
import unicodedata

# A command that is offered stays on one line where it fits, so that it can be copied.
_WORD = re.compile(r"\s*(?:(?:`[^`]*`|\(?ctxproxy (?:rewind|evict) |\S)+|$)")
_PLAIN_WORD = re.compile(r"\s*\S+")


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_width_of_character, text))


def cut(text: str, room: int) -> str:
    return text if width_of(text) <= room else _start(text, room - 1) + "…"


def cut_in_front(text: str, room: int) -> str:
    """For a path, whose end says the most."""
    return cut(text[::-1], room)[::-1]


def padded(text: str, room: int, *, right: bool = False) -> str:
    spaces = " " * (room - width_of(text))
    return spaces + text if right else text + spaces


def wrapped(line: str, room: int, hang: int = 0, *, split_words: bool = False) -> list[str]:
    """Later lines are indented like the first, and by `hang` more."""
    if width_of(line) <= room:
        return [line]
    indent = " " * min(len(line) - len(line.lstrip(" ")) + hang, room // 2)
    lines, used = [""], 0
    for word in _words(line, room - len(indent), split_words):
        if lines[-1] and used + width_of(word) > room:
            word, used = indent + word.lstrip(), 0
            lines.append("")
        lines[-1] += word
        used += width_of(word)
    return lines


def _words(line: str, room: int, split: bool) -> list[str]:
    """Each with the space before it."""
    words = []
    for phrase in _WORD.findall(line.rstrip()):
        for word in [phrase] if width_of(phrase.lstrip()) <= room else _PLAIN_WORD.findall(phrase):
            while split and width_of(word.lstrip()) > room:
                words.append(_start(word, room))
                word = word[len(words[-1]) :]
            words.append(word)
    return [word for word in words if word]


def _start(text: str, room: int) -> str:
    for at, character in enumerate(text):
        room -= _width_of_character(character)
        if room < 0:
            return text[:at]
    return text


def _width_of_character(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
