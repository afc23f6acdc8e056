"""A shell command as the simple commands in it. This is a reading for evidence, and no shell: it never fails."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

_LONGEST = 200_000
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*\\?['"]?(\w+)['"]?([^\n]*)\n(?:[^\n]*\n)*?[ \t]*\1\b""")
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*+\)|`[^`]*+`"
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)
      | (?P<harmless>[0-9]*[<>]&[0-9-]+)
      | (?P<output>[0-9&]?>[>|&]?(?!\())
      | (?P<input><+(?!\())
      | (?P<end>[;&|()<>\n])
      | (?P<word>(?:{_SUBSTITUTION}|'[^']*+'|"(?:{_SUBSTITUTION}|\\.|[^"\\])*+"|\\.|[^\s;&|()<>'"\\])++)
      | (?P<unclosed>\S)""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN = re.compile(r"[\w./=-]+")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"}
_WRAPPERS = {"env", "time", "timeout", "nice", "nohup", "sudo", "stdbuf", "exec", "npx", "bunx", "uvx", "xvfb-run"}
_RUNNERS = {
    *((tool, "run") for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "pipx", "coverage")),
    *((tool, "exec") for tool in ("pnpm", "npm", "yarn", "bundle")),
}
_PYTHON = re.compile(r"python[0-9.]*")
_SHELLS = ("sh", "bash", "zsh", "dash")
UNREADABLE = "?"
"""The program of a stage that could not be read."""


@dataclass
class Stage:
    words: list[str] = field(default_factory=list)
    """From the program on, without the wrappers before it."""
    redirected: list[str] = field(default_factory=list)
    """The files that its output goes to."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]


def stages(command: str, depth: int = 0) -> Iterator[Stage]:
    # A here-document is content, not commands.
    script = _HERE_DOCUMENT.sub(r"\2", command[:_LONGEST]).replace("\\\n", " ")
    if len(command) > _LONGEST or depth > 3:
        yield Stage([UNREADABLE])
        return
    stage, previous = Stage(), None
    for token in _TOKEN.finditer(script + "\n"):
        if token.lastgroup == "unclosed":
            yield Stage([UNREADABLE])
            return
        if token.lastgroup == "end":
            yield from _unwrapped(stage, depth)
            stage = Stage()
        elif token.lastgroup == "word":
            for inner in re.findall(_SUBSTITUTION, re.sub(r"^'[^']*'", "", token[0])):
                yield from stages(inner.removeprefix("$")[1:-1], depth + 1)
            if previous != "input":
                (stage.redirected if previous == "output" else stage.words).append(_unquoted(token[0]))
        previous = token.lastgroup


def _unquoted(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    try:
        return re.sub(r"^\$\{?HOME\}?", "~", " ".join(shlex.split(word)))
    except ValueError:
        return word


def _unwrapped(stage: Stage, depth: int) -> Iterator[Stage]:
    while stage.words:
        program, words = stage.program, stage.words
        if words[0] in _KEYWORDS or _ASSIGNMENT.match(words[0]):
            stage.words = words[1:]
        elif program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
            yield from stages(words[2], depth + 1)
            stage.words = []
        elif _PYTHON.fullmatch(program) and words[1:2] == ["-m"]:
            stage.words = words[2:]
        elif program in _WRAPPERS or (program, *words[1:2]) in _RUNNERS:
            rest = words[1 if program in _WRAPPERS else 2 :]
            # A wrapper's own options, and the number that `timeout` and `nice` take.
            stage.words = rest[next((at for at, word in enumerate(rest) if not re.match(r"[-0-9]", word)), len(rest)) :]
        else:
            break
    if stage.words or stage.redirected:
        yield stage
