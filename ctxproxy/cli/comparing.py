"""Forks in columns."""

import textwrap
from itertools import zip_longest

from ctxproxy.actions import wording
from ctxproxy.cli import output
from ctxproxy.jsonio import Json

_LABEL_WIDTH = 8
_NARROWEST = 22
_LINES_PER_CELL = 4


def print_comparison(rows: list[Json]) -> None:
    per_block = max((output.width() - _LABEL_WIDTH) // (_NARROWEST + 2), 1)
    for start in range(0, len(rows), per_block):
        _print_block(rows[start : start + per_block])
    priced = " Costs are at API prices." if any(row["cost_usd"] is not None for row in rows) else ""
    output.say(f"Keep one with `ctxproxy pick NAME`.{priced}", "quiet")


def _print_block(rows: list[Json]) -> None:
    room = (output.width() - _LABEL_WIDTH) // len(rows) - 2
    columns = [_cells(row) for row in rows]
    for name in columns[0]:
        if not any(column[name] for column in columns):
            continue
        wrapped = [
            textwrap.wrap(wording.one_line(column[name], 400), room, max_lines=_LINES_PER_CELL, placeholder=" …")
            for column in columns
        ]
        for number, lines in enumerate(zip_longest(*wrapped, fillvalue="")):
            text = "  ".join(line.ljust(room) for line in lines).rstrip()
            print(
                output.styled("quiet", f"{'' if number else name:<{_LABEL_WIDTH}}")
                + output.styled("plain" if name else "title", text)
            )
    print()


def _cells(row: Json) -> dict[str, str]:
    files, check = row["files"], row["check"]
    added, removed = (sum(each[key] or 0 for each in files) for key in ("added", "removed"))
    last_line = check["output"].rpartition("\n")[2] if check else ""
    return {
        "": (row["name"] or row["session"]) + (" (working)" if row["state"] == "working" else ""),
        "prompt": row["prompt"] or "(not started)",
        "answer": row["answer"] or "",
        "files": f"+{added} -{removed} in {wording.listed([each['path'] for each in files], 3)}"
        if files
        else "no change",
        "turns": str(row["turns"]),
        "tokens": f"{wording.tokens(row['input_tokens'])} in, {wording.tokens(row['output_tokens'])} out"
        if row["input_tokens"]
        else "",
        "cost": wording.dollars(row["cost_usd"]) if row["cost_usd"] is not None else "",
        "time": f"{row['seconds']:.1f} s" if row["turns"] else "",
        "check": f"{'passed' if check['passed'] else 'FAILED'} {last_line}" if check else "",
    }
