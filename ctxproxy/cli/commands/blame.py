"""`ctxproxy blame`."""

import re
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, current_folder, open_project
from ctxproxy.errors import CtxproxyError
from ctxproxy.text import wording

if TYPE_CHECKING:
    from ctxproxy.provenance.blame import BlamedLine

_PROMPT_WIDTH, _WIDE_PROMPT_WIDTH = 20, 32
_WIDE = 130


def blame_command(
    file: Annotated[str, typer.Argument(metavar="PATH", help="A file, as it is now.")],
    wanted: Annotated[
        str | None, typer.Option("--lines", "-L", metavar="FIRST,LAST", help="Only these lines. LAST may be +COUNT.")
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show which step, or which person, wrote each line.

    It looks across all sessions of the workspace and through renames. A line that a rewind, an undo or a pick brought
    belongs to whoever first wrote it.

    Examples:
      ctxproxy blame src/cart.py           # The step and prompt of each line
      ctxproxy blame -L 40,60 src/cart.py  # Some lines only
    """
    first, last = _range(wanted or "1,")
    with open_project() as project:
        chosen = project.session(session)
        lines = project.blame(file, session=chosen, cwd=current_folder(), ignored=not output.in_chat())
        if wanted and first > len(lines):
            raise CtxproxyError(f"{file} has only {wording.counted(len(lines), 'line')}. Give -L a smaller number.")
        lines = lines[first - 1 : last]
        if as_json:
            output.print_json(lines)
        else:
            _print_lines(lines, {step.id: step.ref for turn in project.turns(chosen) for step in turn.steps})


def _range(text: str) -> tuple[int, int | None]:
    if found := re.fullmatch(r"([1-9]\d{0,8})?(?:,(?:(\+?)([1-9]\d{0,8}))?)?", text):
        first = int(found[1] or 1)
        last = int(found[3]) + (first - 1 if found[2] else 0) if found[3] else None
        if last is None or first <= last:
            return first, last
    raise typer.BadParameter("-L takes line numbers, as in 40,60 or 40,+5")


def _print_lines(lines: "list[BlamedLine]", refs: dict[str, str]) -> None:
    """Each step is named as `show` takes it: by its number on this session's branch, and else by its frame."""
    names = [refs.get(line["frame"], line["frame"]) if line["frame"] else line["author"] or "^" for line in lines]
    is_wide = not output.in_chat() and (output.width() >= _WIDE or not output.stdout().isatty())
    room = _WIDE_PROMPT_WIDTH if is_wide else _PROMPT_WIDTH
    prompts = {prompt: _fitted(prompt or "", room) for prompt in {line["prompt"] for line in lines}}
    prompt_width = max((width for _, width in prompts.values()), default=0)
    name_width, number_width = max(map(len, names), default=0), len(str(lines[-1]["line"])) if lines else 0

    @cache
    def heading(name: str, prompt: str | None, minute: str) -> str:
        text, width = prompts[prompt]
        when = f"{datetime.fromisoformat(minute + 'Z').astimezone():%Y-%m-%d %H:%M}" if minute else " " * 16
        tone = {"you": "modified", "^": "quiet"}.get(name, "ref")
        about = f"({text}{' ' * (prompt_width - width)}{f' {when}' * is_wide}"
        return f"{output.styled(tone, name.ljust(name_width))} {output.styled('quiet', about)}"

    rows = [
        f"{heading(name, line['prompt'], (line['time'] or '')[:16])} {line['line']:>{number_width}})"
        f" {wording.harmless(line['text'])}"
        for name, line in zip(names, lines, strict=True)
    ]
    if rows:
        output.write("\n".join(rows))
        output.stdout().flush()
    steps = [(line["time"] or "", name) for name, line in zip(names, lines, strict=True) if line["frame"]]
    hints = [f"`ctxproxy show {max(steps)[1]}` tells why that step wrote its lines."] if steps else []
    hints += ["^ is older than the record."] * ("^" in names)
    if hints:
        output.say("\n" + " ".join(hints), "quiet", stream=output.stderr())


def _fitted(prompt: str, room: int) -> tuple[str, int]:
    """With the number of columns that it takes."""
    text = wording.one_line(prompt, room)
    if text.removesuffix("…").isascii():
        return text, len(text)
    from rich.cells import cell_len

    text = wording.cut(text, room)
    return text, cell_len(text)
