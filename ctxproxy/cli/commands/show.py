"""`ctxproxy show`."""

from base64 import b64encode
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, Ref, SessionName, current_folder, open_project
from ctxproxy.cli.steps import print_step
from ctxproxy.errors import CtxproxyError
from ctxproxy.reports.listings import FrameInfo
from ctxproxy.text.wording import harmless
from ctxproxy.workspace import display
from ctxproxy.workspace.lines import is_binary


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

    With REF:PATH, print that file as it was at that point.

    Examples:
      ctxproxy show 3           # Every step of turn 3
      ctxproxy show 3.2 --full  # One step, with all its output
      ctxproxy show 3:app.py    # That file before turn 3; 3+ is after
      ctxproxy show 3.2 --request | jq .messages  # What the model was sent
    """
    if request + sent + response > 1:
        raise typer.BadParameter("give one of --request, --sent and --response")
    ref, colon, path = ref.partition(":")
    if colon and (request or sent or response or not ref):
        raise typer.BadParameter("REF:PATH takes a REF, as in last+:app.py, and none of --request, --sent, --response")
    with open_project() as project:
        if colon:
            data = project.show_file(ref, path, session=session, cwd=current_folder(), ignored=not output.in_chat())
            _print_file(data, as_json)
        elif request or sent or response:
            body = (project.request if request else project.sent if sent else project.response)(ref, session=session)
            if body is None:
                raise _no_body(project.show(ref, session=session), request)
            output.print_json(body)
        elif as_json:
            output.print_json(project.show(ref, session=session))
        else:
            for step in project.steps_named(ref, session=session):
                print_step(project, step, full=full)


def _print_file(data: bytes, as_json: bool) -> None:
    if as_json:
        output.print_json({"size": len(data), "text": display(data), "base64": b64encode(data).decode()})
    elif not (output.in_chat() or output.stdout().isatty()):
        output.stdout().buffer.write(data)
    elif is_binary(data):
        raise CtxproxyError("That file is binary. In a shell, send it to a file with `> NAME`.")
    elif data:
        output.write(harmless(display(data).replace("\r\n", "\n").removesuffix("\n")))


def _no_body(frame: FrameInfo, is_request: bool) -> CtxproxyError:
    if is_request:
        return CtxproxyError(
            f"ctxproxy answered {frame['id']} itself, so nothing went upstream. --sent shows what the agent sent."
        )
    cause = frame["error"] or "it has not arrived."
    return CtxproxyError(f"{frame['id']} has no response: {cause} --request shows what was asked.")
