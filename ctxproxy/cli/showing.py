"""show and diff."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, Ref, SessionName, opened, session_to_read, workspace_here
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.jsonio import Json
from ctxproxy.lookup.exchanges import Part, parts_of
from ctxproxy.lookup.points import named_nodes
from ctxproxy.operations.mark import session_for_mark
from ctxproxy.operations.planning.plan_text import file_lines
from ctxproxy.reports import views
from ctxproxy.reports.diffs import changes_named
from ctxproxy.state.app import App
from ctxproxy.text import wording
from ctxproxy.workspace import FileSummary, summarize, unified_diff

_LINES_SHOWN = {"result": 8, "thinking": 4, "call": 8}
_DIFF_TONES = {"+": "added", "-": "deleted", "@": "ref", "d": "title"}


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
    """Show a turn or step: its prompt, answer, calls and results."""
    if request + sent + response > 1:
        raise typer.BadParameter("give one of --request, --sent and --response")
    with opened() as app:
        by_id = app.store.nodes.find(ref.removesuffix("+"))
        nodes = [by_id] if by_id else named_nodes(app, session_to_read(app, session, ref), ref)
        if request or sent or response:
            _print_body(app, nodes[0], "upstream" if request else "sent" if sent else "response")
        elif as_json:
            output.print_json(_described(app, nodes[0]) | {"parts": [asdict(part) for part in parts_of(app, nodes[0])]})
        else:
            current = views.on_their_branches(app, nodes)
            for node in nodes:
                print_frame(app, node, on_branch=node.id in current, full=full)


def diff_command(
    ref: Ref,
    other: Annotated[
        str | None,
        typer.Argument(
            metavar="REF", help="With a second one: the difference between two points.", autocompletion=completing.refs
        ),
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show what a turn or step changed in the files."""
    with opened() as app:
        chosen = (None if session else session_for_mark(app, workspace_here(app), ref)) or session_to_read(
            app, session, ref
        )
        changes = changes_named(app, chosen, ref, other)
        if as_json:
            output.print_json([asdict(summary) for summary in summarize(app.files, changes)])
        elif patch := unified_diff(app.files, changes):
            print_patch(patch)
        else:
            print("No file changed.", file=sys.stderr)


def print_patch(patch: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
        return
    for line in patch.removesuffix("\n").split("\n"):
        print(output.styled("title" if line.startswith(("+++ ", "--- ")) else _DIFF_TONES.get(line[:1], "plain"), line))


def print_frame(app: App, node: Node, *, on_branch: bool = True, full: bool = False) -> None:
    if node.kind == "unseen":
        output.say(f"Turn {node.turn} happened before ctxproxy saw this conversation. Its prompt:\n{node.text}")
        return
    frame = views.frame_json(app, node, app.store.frames.get(node.id), on_branch)
    name = f"Step {node.ref}{'' if on_branch else ' (dropped)'}" if node.kind == "main" else f"{node.kind} call"
    output.say(f"{name.capitalize()}  {node.id}  {frame['model'] or ''}", "title")
    figures = (
        f"{wording.tokens(frame['input_tokens'])} tokens in ({wording.tokens(frame['cache_read_tokens'] or 0)}"
        f" cached), {wording.tokens(frame['output_tokens'])} out"
    )
    extras = [
        f"{wording.dollars(frame['cost_usd'])} at API prices" if frame["cost_usd"] is not None else "",
        "changed by ctxproxy" if frame["spliced"] else "",
    ]
    output.say(
        ", ".join(
            filter(None, [output.ago(frame["time"]), figures if frame["input_tokens"] is not None else "", *extras])
        ),
        "quiet",
    )
    for part in parts_of(app, node):
        _print_part(part, full)
    if frame["error"]:
        output.say(f"\nFailed ({frame['status'] or 'no answer'}): {frame['error']}", "warning")
    if frame["subagent_frames"]:
        output.say(f"\nSubagent calls: {', '.join(frame['subagent_frames'])}")
    if frame["no_snapshot"]:
        output.say(f"\nIt has no snapshot: {frame['no_snapshot']}", "warning")
    if frame["files"]:
        output.say("\nFiles", "heading")
        for tone, line in file_lines([FileSummary(**each) for each in frame["files"]], kind="pick"):
            output.say(line, tone)
    print()


def _print_part(part: Part, full: bool) -> None:
    output.say(f"\n{part.title}", "heading")
    lines = part.text.rstrip().split("\n")
    shown = lines if full else lines[: _LINES_SHOWN.get(part.kind, 200)]
    for line in shown:
        output.say(f"  {line if full else line[:1000]}", "quiet" if part.kind in ("thinking", "result") else "plain")
    if len(shown) < len(lines):
        output.say(f"  … {len(lines) - len(shown)} more lines (--full)", "quiet")


def _described(app: App, node: Node) -> Json:
    return views.frame_json(app, node, app.store.frames.get(node.id), bool(views.on_their_branches(app, [node])))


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
