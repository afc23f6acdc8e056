"""`ctxproxy log`."""

from typing import Annotated

import typer

from ctxproxy.cli import output, tree
from ctxproxy.cli.common import AsJson, SessionName, current_folder, open_project
from ctxproxy.cli.parsing import split_at_dashes
from ctxproxy.reports.listings import TurnInfo
from ctxproxy.text import wording


def log_command(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[-- PATH...]", help="Only the turns that changed these.")
    ] = None,
    every_branch: Annotated[bool, typer.Option("--all", help="Draw every branch: rewinds, forks and replays.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List the turns of the current branch, newest first.

    Examples:
      ctxproxy log                   # The current branch
      ctxproxy log --all             # Every branch, as a tree
      ctxproxy log -- src/ "*.md"    # The turns that changed these
      ctxproxy log --session fork-2  # Another session
    """
    if paths and (stray := split_at_dashes(paths)[0]) and not (current_folder() / stray[0]).exists():
        raise typer.BadParameter(f"there is no file {stray[0]}. For a deleted one or a pattern, put `--` before it")
    with open_project() as project:
        chosen = project.session(session)
        if every_branch and not (paths or as_json):
            tree.draw(*project.tree(session=chosen))
            return
        turns = project.log(all=every_branch, paths=paths or (), cwd=current_folder(), session=chosen)
        if as_json:
            output.print_json(turns)
        elif turns:
            _print_turns(turns, chosen.workspace)
        elif paths:
            output.say(
                f"No turn of this {'session' if every_branch else 'branch'} changed {wording.listed(paths)}."
                " `ctxproxy blame PATH` also covers other sessions and your own edits.",
                stream=output.stderr(),
            )
        else:
            output.say("This branch has no turns. `ctxproxy log --all` shows the others.")


def _print_turns(turns: list[TurnInfo], workspace: str) -> None:
    is_priced = any(turn["cost_usd"] is not None for turn in turns)
    is_shared = len({turn["agent"] for turn in turns}) > 1
    header = [
        "TURN",
        "FRAME",
        *(["AGENT"] if is_shared else []),
        "STEPS",
        "CONTEXT",
        *(["COST"] if is_priced else []),
        "FILES",
        "PROMPT",
    ]
    rows = [
        [
            turn["ref"],
            turn["frame"],
            *([turn["agent"]] if is_shared else []),
            str(turn["steps"]) if turn["recorded"] else "-",
            wording.tokens(turn["context_tokens"]),
            *([wording.dollars(turn["cost_usd"])] if is_priced else []),
            wording.files_changed(turn["files"]),
            ("(forgotten) " if turn.get("forgotten") else "(reverted) " if turn.get("reverted") else "")
            + wording.one_line(turn["prompt"].replace(f"{workspace}/", ""), 200),
        ]
        for turn in turns
    ]
    output.table(
        header, rows, right=range(2 + is_shared, len(header) - 2), flexible=len(header) - 1, room=output.width()
    )
    if is_priced:
        output.say("Costs are at API prices.", "quiet")
