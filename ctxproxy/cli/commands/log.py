"""`ctxproxy log`."""

from typing import Annotated

import typer

from ctxproxy.cli import output, tree
from ctxproxy.cli.common import AsJson, SessionName, open_project
from ctxproxy.reports.listings import TurnInfo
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
    with open_project() as project:
        chosen = project.session(session)
        if as_json:
            output.print_json(project.log(all=every_branch, session=chosen))
        elif every_branch:
            tree.draw(*project.tree(session=chosen))
        elif turns := project.log(session=chosen):
            _print_turns(turns, chosen.workspace)
        else:
            output.say("This branch has no turns. `ctxproxy log --all` shows the others.")


def _print_turns(turns: list[TurnInfo], workspace: str) -> None:
    is_priced = any(turn["cost_usd"] is not None for turn in turns)
    header = ["TURN", "FRAME", "STEPS", "CONTEXT", *(["COST"] if is_priced else []), "FILES", "PROMPT"]
    rows = [
        [
            turn["ref"],
            turn["frame"],
            str(turn["steps"]) if turn["recorded"] else "-",
            wording.tokens(turn["context_tokens"]),
            *([wording.dollars(turn["cost_usd"])] if is_priced else []),
            wording.files_changed(turn["files"]),
            wording.one_line(turn["prompt"].replace(f"{workspace}/", ""), 200),
        ]
        for turn in turns
    ]
    output.table(header, rows, right=range(2, len(header) - 2), flexible=len(header) - 1, room=output.width())
    if is_priced:
        output.say("Costs are at API prices.", "quiet")
