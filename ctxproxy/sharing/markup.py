"""Recorded text in Markdown: it cannot break the page around it, and its tags and images load nothing."""

import html
import re
from collections.abc import Iterator
from itertools import takewhile

_FENCE = re.compile(r"([ \t]*)(`{3,}(?!.*`)|~{3,})[ \t]*([\w+#.-]*)")
_INLINE = re.compile(r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)|\\?<|!\[|\\.")
_LONGEST_WITH_CODE = 10_000
"""Looking for the ends of code spans takes more than linear time."""


def quoted(text: str) -> str:
    """Its own Markdown is kept."""
    return "\n".join(f"> {line}" if line else ">" for line in _safe_lines(re.split(r"\r\n?|\n", text.strip())))


def folded(title: str, body: str) -> str:
    return f"<details><summary>{html.escape(title, quote=False)}</summary>\n\n{body}\n\n</details>"


def fenced(lines: list[str], language: str) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _safe_lines(lines: list[str]) -> Iterator[str]:
    """A code block is fenced afresh at the margin, where nothing before it can make it mean something else."""
    rest = iter(lines)
    for line in rest:
        if opening := _FENCE.match(line):
            yield from fenced(_code_lines(rest, opening[1], opening[2]), opening[3]).split("\n")
        elif len(line) > _LONGEST_WITH_CODE:
            yield line.replace("<", "&lt;").replace("![", "!\\[")
        else:
            yield _INLINE.sub(_made_safe, line)


def _code_lines(rest: Iterator[str], indent: str, fence: str) -> list[str]:
    closing = re.compile(rf"\s*{fence}{fence[0]}*\s*")
    return [line.removeprefix(indent) for line in takewhile(lambda line: not closing.fullmatch(line), rest)]


def _made_safe(found: re.Match[str]) -> str:
    """No tag is left even inside backticks: whether they pair up depends on what is around them."""
    if not found[1]:
        return {"<": "&lt;", "\\<": "&lt;", "![": "!\\["}.get(found[0], found[0])
    if "<" not in found[2] and "![" not in found[2]:
        return found[0]
    code = re.sub(r"[\\`*_~|\[\]$]", lambda mark: f"&#{ord(mark[0])};", html.escape(found[2], quote=False))
    return f"<code>{code}</code>"
