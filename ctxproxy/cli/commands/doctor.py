"""`ctxproxy doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, opened, workspace_here
from ctxproxy.errors import CtxproxyError
from ctxproxy.state.app import App
from ctxproxy.store.damage import STORE_ERRORS
from ctxproxy.text import wording
from ctxproxy.workspace import display, find_root

if TYPE_CHECKING:
    from ctxproxy.demo.doctor.finding import Finding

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
    """Check the set-up, and say how to mend what is wrong.

    Each installed agent is tried against a scripted model. That needs no key, and leaves its own settings alone.

    Examples:
      ctxproxy doctor          # After an install or an upgrade
      ctxproxy doctor --store  # After a crash or a full disk
    """
    from ctxproxy.demo.doctor import storage

    with opened() as app:
        workspace, kept = _workspace(app), []
        if forget_rewinds:
            checks = iter([storage.forget_rewinds(app, workspace)])
        elif store or set_aside:
            checks = storage.thorough(app, set_aside=set_aside)
        else:
            kept = _kept_ignored(app, workspace)
            checks = _everything(app, workspace, kept, isolated=not no_isolation)
        findings = []
        for finding in checks:
            findings.append(finding)
            if not as_json:
                output.say(f"{finding.state:<8} {finding.name:<10} {finding.message}", _TONES[finding.state], hang=20)
    failed = [finding.name for finding in findings if finding.state == "failed"]
    if as_json:
        output.print_json({"ok": not failed, "checks": list(map(asdict, findings)), "kept_ignored": kept})
    if failed:
        raise CtxproxyError(f"Not in order: {wording.listed(failed)}. The report says how to mend each.")


def _everything(app: App, workspace: str, kept: list[str], *, isolated: bool) -> Iterator["Finding"]:
    from ctxproxy.demo.doctor import agents, storage, surroundings
    from ctxproxy.demo.doctor.finding import Finding

    yield from surroundings.surroundings(app, workspace)
    yield from storage.opening(app)
    if kept:
        message = (
            f"Still treated as ignored, since a rewind took back the rule that ignored them: {', '.join(kept)}."
            " Ignore them again, or `git add` them."
        )
        yield Finding("ignored", "warning", message)
    yield from agents.tried_agents(isolated=isolated)


def _workspace(app: App) -> str:
    try:
        return workspace_here(app)
    except STORE_ERRORS:
        return str(find_root(Path.cwd().resolve()))


def _kept_ignored(app: App, workspace: str) -> list[str]:
    try:
        return [display(path) for path in app.folder(workspace).kept_ignored()]
    except STORE_ERRORS:
        # The check of the store tells of it.
        return []
