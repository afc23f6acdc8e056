"""`ctxproxy demo`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from ctxproxy.cli import output, run
from ctxproxy.cli.commands.ui import NoOpen, Port, serve_page
from ctxproxy.project import Project


def demo_command(
    ui: Annotated[bool, typer.Option("--ui", help="Then open its session in the web page, until stopped.")] = False,
    port: Port = None,
    no_open: NoOpen = False,
) -> None:
    """See it all in a scratch folder, with no key and no network.

    Examples:
      ctxproxy demo       # In the terminal
      ctxproxy demo --ui  # Then in the web page
    """
    from ctxproxy.demo.story import Story

    if not ui and (port is not None or no_open):
        raise typer.BadParameter("--port and --no-open go with --ui")
    with ExitStack() as stack:
        story = Story(lambda tone, text: output.say(text, tone), run, stack)
        story.play()
        if ui:
            output.say("\nThe session is yours to rewind, fork and replay, in the scratch folder:", "title")
            # The agent's proxy is still running, and sends the replays: no key of the user's is needed or used.
            serve_page(Project(story.app, str(story.folder)), port, [], no_open=no_open)
