"""Showing a plan, asking, and carrying it out."""

import sys
from typing import TextIO

from ctxproxy.cli import output
from ctxproxy.history.model import Session
from ctxproxy.operations.planning.plan_text import outcome_lines, plan_lines
from ctxproxy.operations.planning.plans import Planner, ViewPlan, carry_out
from ctxproxy.state.app import App

DRY_RUN = "\nThis is a dry run: nothing was changed."


def propose(app: App, session: Session, planner: Planner, *, yes: bool, dry_run: bool, as_json: bool) -> None:
    stream = sys.stderr if as_json else sys.stdout
    if dry_run or yes:
        plan = planner(session) if dry_run else carry_out(app, session, planner)
        if not as_json:
            _show(plan, stream)
    else:
        plan = planner(session)
        _show(plan, stream)
        output.confirm("Go ahead?")
        plan = carry_out(app, session, planner, plan.fingerprint)
    if as_json:
        output.print_json(plan.to_json())
    elif dry_run:
        output.say(DRY_RUN, "quiet")
    else:
        done, *advice = outcome_lines(plan)
        output.say(f"\n{done}", "title")
        for line in advice:
            output.say(line)
        if plan.dropped_prompt and plan.kind == "rewind":
            output.say("\nThe first dropped prompt, to edit and send again:", "quiet")
            print(output.styled("plain", plan.dropped_prompt[:2000]))


def _show(plan: ViewPlan, stream: TextIO) -> None:
    previous = "title"
    for tone, text in plan_lines(plan):
        if tone == "heading" or (tone == "warning" and previous != "warning"):
            print(file=stream)
        output.say(f"! {text}" if tone == "warning" else text, tone, stream=stream, hang=2 if tone == "warning" else 0)
        previous = tone
