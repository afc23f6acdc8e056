"""`ctxproxy frames`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project
from ctxproxy.reports import listings
from ctxproxy.text import wording


def frames_command(
    everything: Annotated[
        bool, typer.Option("--all", help="Every call in this workspace: side calls and other branches too.")
    ] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List the model calls of the current branch, oldest first.

    Examples:
      ctxproxy frames               # Each step, with its tool calls
      ctxproxy frames --all --json  # Every call, for a script
    """
    with open_project() as project:
        shown = project.frames(all=everything, session=session)
        if as_json:
            output.print_json(shown)
            return
        if not everything:
            shown = [each for row in shown for each in (row, *project.subagent_frames(row))]
    if not shown:
        output.say("There are no frames. Record some with `ctxproxy run -- claude`.")
        return
    output.table(
        ["STEP", "FRAME", "INPUT", "CACHED", "OUTPUT", "FILES", "CALLS"],
        map(_frame_row, shown),
        right=(2, 3, 4),
        flexible=6,
    )


def _frame_row(row: listings.FrameInfo) -> list[str]:
    calls = "; ".join(f"{call['name']} {wording.one_line(call['target'], 200)}" for call in row["tool_calls"])
    if row["complete"] and row["input_tokens"] is None and row["kind"] == "side":
        calls = row["url"].partition("?")[0].rpartition("/")[2]
    if not row["complete"]:
        calls = f"[{row['status'] or 'no answer'}] {wording.one_line(row['error'] or 'in progress', 200)}"
    place = row["ref"] or {"main": "(dropped)", "subagent": " subagent"}.get(row["kind"]) or str(row["kind"])
    counts = [
        wording.tokens(row[key]) if row[key] is not None else ""
        for key in ("input_tokens", "cache_read_tokens", "output_tokens")
    ]
    return [place, row["id"], *counts, wording.files_changed(row["files"]), calls]
