"""`ctxproxy replay`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, ChatYes, DryRun, Ref, Routes, SessionName, open_project
from ctxproxy.cli.confirming import carry_out, propose
from ctxproxy.operations.replay import Replay


def replay_command(
    ref: Ref,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the turn's own.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="Another model of the same API.")] = None,
    count: Annotated[int, typer.Option("-n", min=1, max=100, metavar="N", help="How many answers.")] = 1,
    route: Routes = None,
    session: SessionName = None,
    yes: ChatYes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Send a step's request again, and print the answers.

    They are kept as a side branch. No tool runs, and the agent and the files are left alone.

    Examples:
      ctxproxy replay 2 -n 3                    # Three more answers to turn 2
      ctxproxy replay 2 --prompt "Use a queue"  # With another prompt
      ctxproxy replay 3.2 --model claude-sonnet-5-5  # With another model
    """
    request = Replay(ref, prompt, model, count, route or ())
    with open_project() as project:
        if dry_run:
            propose(project, request, session, yes=yes, dry_run=True, as_json=as_json)
            return
        plan = carry_out(project, request, session, ask=output.in_chat() and not yes)
    if as_json:
        output.print_json(plan.to_json())
        return
    for tone, text in plan.answer_lines():
        output.quote(text, tone)
