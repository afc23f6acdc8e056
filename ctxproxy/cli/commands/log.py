"""`ctxproxy log`."""

from typing import Annotated

import typer

from ctxproxy.cli import output, tree
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read
from ctxproxy.cli.listing import _files_cell
from ctxproxy.reports import listings
from ctxproxy.reports.branches import Branches
from ctxproxy.text import wording


def log_command(
    every_branch: Annotated[bool, typer.Option("--all", help="Draw every branch: rewinds, forks and replays.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List the turns of the current branch, newest first.

    Examples:
      ctxproxy log                   # The current branch
      ctxproxy log --all             # Every branch, as a tree
      ctxproxy log --session fork-2  # Another session
    """
    with opened() as app:
        chosen = session_to_read(app, session)
        branches = Branches(app, chosen) if every_branch else None
        rows = branches.turns_json() if branches else listings.log_json(app, chosen)
        unstarted = branches.unstarted_forks() if branches else []
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say(
            "This session has no turns."
            if branches
            else "This branch has no turns. `ctxproxy log --all` shows the others."
        )
    elif branches:
        tree.draw(branches.turns_json(), unstarted)
    else:
        is_priced = any(row["cost_usd"] is not None for row in rows)
        output.table(
            ["TURN", "FRAME", "STEPS", "CONTEXT", *(["COST"] if is_priced else []), "FILES", "PROMPT"],
            [
                [
                    row["ref"],
                    row["frame"],
                    str(row["steps"]) if row["recorded"] else "-",
                    wording.tokens(row["context_tokens"]),
                    *([wording.dollars(row["cost_usd"])] if is_priced else []),
                    _files_cell(row["files"]),
                    wording.one_line(row["prompt"], 200),
                ]
                for row in rows
            ],
            right=(2, 3, 4) if is_priced else (2, 3),
            flexible=5 + is_priced,
        )
        if is_priced:
            output.say("Costs are at API prices.", "quiet")
