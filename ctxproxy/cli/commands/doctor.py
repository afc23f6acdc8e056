"""`ctxproxy doctor`."""

from contextlib import closing
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, current_folder, open_project
from ctxproxy.doctor.finding import Report
from ctxproxy.errors import CtxproxyError
from ctxproxy.text import wording

_TONES = {"ok": "plain", "warning": "warning", "failed": "deleted", "skipped": "quiet"}


def doctor_command(
    store: Annotated[bool, typer.Option("--store", help="Only read both databases through, for damage.")] = False,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="As --store, and move a damaged database out of the way.")
    ] = False,
    forget_rewinds: Annotated[
        bool,
        typer.Option("--forget-rewinds", help="Let this folder's calls pass again after its rewinds were lost."),
    ] = False,
    no_isolation: Annotated[
        bool, typer.Option("--no-isolation", help="Try the agents even where no private network can be made.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the set-up, and say how to fix what is wrong.

    Each installed agent is tried against a scripted model. That needs no key, and leaves its own settings alone.

    Examples:
      ctxproxy doctor          # After an install or an upgrade
      ctxproxy doctor --store  # After a crash or a full disk
    """
    from ctxproxy.doctor.checks import Doctor

    with open_project() as project:
        settings = project.settings
    with closing(Doctor(settings, current_folder())) as doctor:
        if forget_rewinds:
            checks = doctor.forget_rewinds()
        elif store or set_aside:
            checks = doctor.store(set_aside=set_aside)
        else:
            checks = doctor.everything(isolated=not no_isolation)
        findings = []
        for finding in checks:
            findings.append(finding)
            if not as_json:
                output.say(f"{finding.state:<8} {finding.name:<10} {finding.message}", _TONES[finding.state], hang=20)
    failed = [finding.name for finding in findings if finding.state == "failed"]
    if as_json:
        output.print_json(Report(ok=not failed, checks=findings, kept_ignored=doctor.kept_ignored))
    if failed:
        raise CtxproxyError(f"Not in order: {wording.listed(failed)}. The report says how to fix each.")
