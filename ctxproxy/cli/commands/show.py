"""`ctxproxy show`."""

from dataclasses import asdict
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, Ref, SessionName, opened, session_to_read
from ctxproxy.cli.steps import print_frame
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.lookup.exchanges import parts_of
from ctxproxy.lookup.points import named_nodes
from ctxproxy.reports import listings
from ctxproxy.state.app import App


def show_command(
    ref: Ref,
    request: Annotated[bool, typer.Option("--request", help="Print the JSON body that went upstream.")] = False,
    sent: Annotated[bool, typer.Option("--sent", help="Print the JSON body that the agent sent.")] = False,
    response: Annotated[
        bool, typer.Option("--response", help="Print the response, as it would be unstreamed.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten tool output.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show a turn or step: its prompt, answer, calls and results.

    Examples:
      ctxproxy show 3           # Every step of turn 3
      ctxproxy show 3.2 --full  # One step, with all its output
      ctxproxy show 3.2 --request | jq .messages  # What the model was sent
    """
    if request + sent + response > 1:
        raise typer.BadParameter("give one of --request, --sent and --response")
    with opened() as app:
        by_id = app.store.nodes.find(ref.removesuffix("+"))
        nodes = [by_id] if by_id else named_nodes(app, session_to_read(app, session, ref), ref)
        if request or sent or response:
            _print_body(app, nodes[0], "upstream" if request else "sent" if sent else "response")
        elif as_json:
            output.print_json(
                _described(app, nodes[0]) | {"parts": [asdict(part) for part in parts_of(app.store, nodes[0])]}
            )
        else:
            current = listings.on_their_branches(app.store, nodes)
            for node in nodes:
                print_frame(app, node, on_branch=node.id in current, full=full)


def _described(app: App, node: Node) -> listings.FrameInfo:
    return listings.frame_json(
        app, node, app.store.frames.get(node.id), bool(listings.on_their_branches(app.store, [node]))
    )


def _print_body(app: App, node: Node, column: str) -> None:
    frame = app.store.frames.get(node.id)
    if (content := getattr(frame, column)) is not None:
        output.print_json(app.store.frames.body(content))
    elif column == "upstream":
        raise CtxproxyError(
            f"ctxproxy answered {node.id} itself, so nothing went upstream. --sent shows what the agent sent."
        )
    else:
        raise CtxproxyError(
            f"{node.id} has no response: {frame.error or 'it has not arrived.'} --request shows what was asked."
        )
