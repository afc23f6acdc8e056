"""`ctxproxy alerts`."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, not_in_chat, open_project
from ctxproxy.errors import CtxproxyError
from ctxproxy.project import Project
from ctxproxy.reports import listings

_FOLLOW_SECONDS = 0.2


def alerts_command(
    follow: Annotated[
        bool,
        typer.Option(
            "--follow", "-f", help="Keep printing new ones. With --json, one object a line.", callback=not_in_chat
        ),
    ] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test message through each channel.")] = False,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this session's.", autocompletion=completing.sessions)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List this workspace's alerts, oldest first.

    Examples:
      ctxproxy alerts           # So far
      ctxproxy alerts --follow  # As they come, in a second pane
      ctxproxy alerts --test    # Try each channel
    """
    with open_project() as project:
        if test:
            _try_channels(project, as_json)
        elif not follow:
            _print_alerts(project.alerts(session=session), follow, as_json)
        else:
            with suppress(KeyboardInterrupt):
                for rows in project.follow_alerts(session=session):
                    _print_alerts(rows, follow, as_json)
                    time.sleep(_FOLLOW_SECONDS)


def _print_alerts(rows: list[listings.AlertInfo], follow: bool, as_json: bool) -> None:
    if as_json and not follow:
        output.print_json(rows)
        return
    for row in rows:
        if as_json:
            output.print_json(row, one_line=True)
        else:
            output.say(f"{output.ago(row['time']):<9} {row['message']}", hang=10)
    if not rows and not follow:
        output.say("No alerts.")


def _try_channels(project: Project, as_json: bool) -> None:
    from ctxproxy.network import Network
    from ctxproxy.notify import try_channels

    outcomes = try_channels(project, Network())
    if as_json:
        output.print_json([{"channel": name, "ok": not error, "error": error} for name, error in outcomes])
    elif outcomes:
        room = max(len(name) for name, _ in outcomes) + 2
        for name, error in outcomes:
            output.say(f"{name:<{room}}{error or 'sent'}", "warning" if error else "plain", hang=room)
    if not outcomes:
        raise CtxproxyError(
            "There is no channel to try: this is no terminal, or `terminal_notify` is off. Set CTXPROXY_NOTIFY to an"
            " apprise URL, or CTXPROXY_TELEGRAM_TOKEN and CTXPROXY_TELEGRAM_CHAT."
        )
    if failed := [name for name, error in outcomes if error]:
        raise CtxproxyError(f"Nothing was sent through {', '.join(failed)}. Correct the setting and try again.")
