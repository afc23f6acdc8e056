"""sessions, log, frames and ops."""

from typing import Annotated

import typer

from ctxproxy.cli import output, tree
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read, workspace_here
from ctxproxy.jsonio import Json
from ctxproxy.lookup.sessions import label
from ctxproxy.reports import views
from ctxproxy.reports.branches import Branches
from ctxproxy.text import columns, wording


def sessions_command(
    everywhere: Annotated[bool, typer.Option("--all", help="Of every workspace, forks included.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the sessions of this workspace, newest first."""
    with opened() as app:
        found = app.store.sessions.recent(None if everywhere else workspace_here(app))
        rows = [views.session_json(app, session) for session in found]
        forks = [] if everywhere else [each for session in found for each in app.store.sessions.forks_of(session.id)]
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say(
            f"No sessions{'' if everywhere else ' in this folder'} yet. Start one with `ctxproxy run -- claude`."
        )
    else:
        output.table(
            ["ID", "AGENT", "TURNS", "CONTEXT", "STATE", "ACTIVE", "FOLDER" if everywhere else "MODEL"],
            [
                [
                    f"{row['id']} {row['name'] or ''}".strip(),
                    row["agent"],
                    str(row["turns"]),
                    wording.tokens(row["context_tokens"]),
                    row["state"],
                    output.ago(row["updated"]),
                    output.from_home(row["dir"]) if everywhere else row["model"] or "",
                ]
                for row in rows
            ],
            right=(2, 3),
            flexible=6,
            cut=columns.cut_in_front if everywhere else columns.cut,
        )
        if elsewhere := [label(each) for each in forks if each.fork == "folder"]:
            output.say(f"Forks in folders of their own: {wording.listed(elsewhere)}. --all lists them.", "quiet")


def log_command(
    every_branch: Annotated[bool, typer.Option("--all", help="Draw every branch: rewinds, forks and replays.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List the turns of the current branch, newest first."""
    with opened() as app:
        chosen = session_to_read(app, session)
        branches = Branches(app, chosen) if every_branch else None
        rows = branches.turns_json() if branches else views.log_json(app, chosen)
        unstarted = branches.unstarted_forks() if branches else []
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say(
            "This session has no turns."
            if branches
            else "This branch has no turns. `ctxproxy log --all` shows the others."
        )
    elif branches:
        tree.draw(rows, unstarted)
    else:
        is_priced = any(row["cost_usd"] is not None for row in rows)
        output.table(
            ["TURN", "FRAME", "STEPS", "CONTEXT", *(["COST"] if is_priced else []), "FILES", "PROMPT"],
            [
                [
                    row["ref"],
                    row["frame"],
                    str(row["steps"]) if row["recorded"] else "-",
                    wording.tokens(row["context_tokens"]),
                    *([wording.dollars(row["cost_usd"])] if is_priced else []),
                    _files_cell(row["files"]),
                    wording.one_line(row["prompt"], 200),
                ]
                for row in rows
            ],
            right=(2, 3, 4) if is_priced else (2, 3),
            flexible=5 + is_priced,
        )
        if is_priced:
            output.say("Costs are at API prices.", "quiet")


def frames_command(
    everything: Annotated[
        bool, typer.Option("--all", help="Every call in this workspace: side calls and other branches too.")
    ] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List the model calls of the current branch, oldest first."""
    with opened() as app:
        if everything:
            rows = views.workspace_frames_json(
                app, session_to_read(app, session).workspace if session else workspace_here(app)
            )
        else:
            rows = views.branch_frames_json(app, session_to_read(app, session))
        if as_json:
            output.print_json(rows)
            return
        shown = []
        for row in rows:
            subagents = [] if everything else [app.store.nodes.get(each) for each in row["subagent_frames"]]
            shown += [row, *views.frames_json(app, subagents, set())]
    if not shown:
        output.say("There are no frames. Record some with `ctxproxy run -- claude`.")
        return
    output.table(
        ["STEP", "FRAME", "INPUT", "CACHED", "OUTPUT", "FILES", "CALLS"],
        map(_frame_row, shown),
        right=(2, 3, 4),
        flexible=6,
    )


def ops_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List the session's rewinds and other operations, newest first."""
    with opened() as app:
        rows = [views.operation_json(each) for each in app.store.rules.operations(session_to_read(app, session).id)]
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say("This session has had no operation.")
    else:
        cells = [[row["id"], output.ago(row["time"]), "(undone) " * row["undone"] + row["description"]] for row in rows]
        output.table(["OP", "WHEN", "WHAT"], cells, flexible=2)


def _files_cell(files: list[Json]) -> str:
    return f"{len(files)} {wording.lines_changed(files)}" if files else ""


def _frame_row(row: Json) -> list[str]:
    calls = "; ".join(f"{call['name']} {wording.one_line(call['target'], 200)}" for call in row["tool_calls"])
    if row["complete"] and row["input_tokens"] is None and row["kind"] == "side":
        calls = row["url"].partition("?")[0].rpartition("/")[2]
    if not row["complete"]:
        calls = f"[{row['status'] or 'no answer'}] {wording.one_line(row['error'] or 'in progress', 200)}"
    place = row["ref"] or {"main": "(dropped)", "subagent": " subagent"}.get(row["kind"]) or str(row["kind"])
    counts = [
        wording.tokens(row[key]) if row[key] is not None else ""
        for key in ("input_tokens", "cache_read_tokens", "output_tokens")
    ]
    return [place, row["id"], *counts, _files_cell(row["files"]), calls]
