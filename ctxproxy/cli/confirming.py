"""Showing a plan, asking, and carrying it out."""

from typing import TextIO, TypeVar

from ctxproxy.cli import output
from ctxproxy.cli.common import ask_which
from ctxproxy.history.model import Session
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.request import Plan, Request, SeveralSessions
from ctxproxy.project import Project

P = TypeVar("P", bound=Plan)
_MOST_FILES_IN_CHAT = 30


def propose(
    project: Project, request: Request[Plan], session: Session | str | None, *, yes: bool, dry_run: bool, as_json: bool
) -> None:
    """All that a command does once it has built its request."""
    plan = carry_out(project, request, session, ask=not yes, dry_run=dry_run, as_json=as_json)
    if as_json:
        output.print_json(plan.to_json())
        return
    if yes or dry_run or plan.changes_nothing:
        _show(plan, output.stdout())
    if dry_run:
        output.say("\nThis is a dry run: nothing was changed.", "quiet")
        return
    done, *advice = plan.outcome("ctx" if output.in_chat() else "ctxproxy")
    output.say(f"\n{done}", "title")
    for line in advice:
        output.say(line)
    if isinstance(plan, ViewPlan) and plan.dropped_prompt and plan.kind == "rewind":
        output.say("\nThe first dropped prompt, to edit and send again:", "quiet")
        output.write(output.styled("plain", plan.dropped_prompt[:2000]))


def carry_out(
    project: Project,
    request: Request[P],
    session: Session | str | None,
    *,
    ask: bool,
    dry_run: bool = False,
    as_json: bool = False,
) -> P:
    """It prints the plan only if it asks."""
    try:
        if not (ask or dry_run):
            return project.apply(request, session)
        plan = project.plan(request, session)
    except SeveralSessions as unclear:
        chosen = ask_which(project, unclear.sessions)
        return carry_out(project, request, chosen, ask=ask, dry_run=dry_run, as_json=as_json)
    if dry_run or plan.changes_nothing:
        return plan
    _show(plan, output.stderr() if as_json else output.stdout())
    output.confirm("Go ahead?", plan.fingerprint)
    return project.apply(request, plan.session, confirmed=plan.fingerprint)


def _show(plan: Plan, stream: TextIO) -> None:
    previous = "title"
    for tone, text in plan.lines(_MOST_FILES_IN_CHAT if output.in_chat() else None):
        if tone == "heading" or (tone == "warning" and previous != "warning"):
            output.write(stream=stream)
        output.say(f"! {text}" if tone == "warning" else text, tone, stream=stream, hang=2 if tone == "warning" else 0)
        previous = tone
