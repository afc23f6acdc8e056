"""Forks in columns."""

from itertools import zip_longest

from rich.cells import chop_cells, set_cell_size

from ctxproxy.cli import output
from ctxproxy.operations.compare import ForkRow
from ctxproxy.text import wording

_LABEL_WIDTH = 8
_NARROWEST = 22
_LINES_PER_CELL = 4


def print_comparison(rows: list[ForkRow]) -> None:
    per_block = max((output.width() - _LABEL_WIDTH) // (_NARROWEST + 2), 1)
    for start in range(0, len(rows), per_block):
        _print_block(rows[start : start + per_block], names_agents=len({row["agent"] for row in rows}) > 1)
    priced = " Costs are at API prices." if any(row["cost_usd"] is not None for row in rows) else ""
    has_work = any(row["turns"] or row["files"] for row in rows)
    advice = "Keep one with `ctxproxy pick NAME`." if has_work else "Start one with `ctxproxy resume NAME`."
    output.say(advice + priced, "quiet")


def _print_block(rows: list[ForkRow], *, names_agents: bool) -> None:
    room = (output.width() - _LABEL_WIDTH) // len(rows) - 2
    forks = [_cells(row) for row in rows]
    for name in forks[0]:
        if not any(fork[name] for fork in forks) or (name == "agent" and not names_agents):
            continue
        wrapped = [_cell_lines(fork[name], room) for fork in forks]
        for number, lines in enumerate(zip_longest(*wrapped, fillvalue="")):
            text = "  ".join(set_cell_size(line, room) for line in lines).rstrip()
            output.write(
                output.styled("quiet", f"{'' if number else name:<{_LABEL_WIDTH}}")
                + output.styled("plain" if name else "title", text)
            )
    output.write()


def _cell_lines(text: str, room: int) -> list[str]:
    lines = [part for line in output.wrapped(wording.one_line(text, 400), room) for part in chop_cells(line, room)]
    rest = " ".join(lines[_LINES_PER_CELL - 1 :])
    return [*lines[: _LINES_PER_CELL - 1], *([wording.cut(rest, room)] if rest else [])]


def _verdict(status: int | None) -> str:
    if status is None:
        return "not run"
    if status < 0:
        return f"FAILED (signal {-status})"
    return f"FAILED (exit status {status})" if status else "passed"


def _cells(row: ForkRow) -> dict[str, str]:
    files, check = row["files"], row["check"]
    last_line = check["output"].rpartition("\n")[2] if check else ""
    return {
        "": (row["name"] or row["session"]) + (" (working)" if row["state"] == "working" else ""),
        "agent": ", ".join(filter(None, [row["agent"], row["model"]])),
        "prompt": row["prompt"] or "(not started)",
        "answer": row["answer"] or "",
        "files": f"{wording.lines_changed(files)} in {wording.listed([each['path'] for each in files], 3)}"
        if files
        else "no change",
        "turns": str(row["turns"]),
        "tokens": f"{wording.tokens(row['input_tokens'])} in, {wording.tokens(row['output_tokens'])} out"
        if row["input_tokens"]
        else "",
        "cost": wording.dollars(row["cost_usd"]) if row["cost_usd"] is not None else "",
        "time": f"{row['seconds']:.1f} s" if row["turns"] else "",
        "check": ": ".join(filter(None, [_verdict(check["status"]), last_line])) if check else "",
    }
