"""fork, compare and pick."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.actions.compare import comparison, difference, forks_to_compare
from ctxproxy.actions.fork import Fork, ForkWish, make_forks
from ctxproxy.actions.pick import origin_of, plan_pick
from ctxproxy.actions.sessions import label, named_session
from ctxproxy.cli import output, trying
from ctxproxy.cli.common import (
    REF_HELP,
    AsJson,
    DryRun,
    Routes,
    SessionName,
    Yes,
    opened,
    session_to_change,
    session_to_read,
    split_at_dashes,
    workspace_here,
)
from ctxproxy.cli.comparing import print_comparison
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.showing import print_patch
from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import summarize, unified_diff

Check = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command to run in each fork, such as the tests.")
]


def fork_command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="REF -- ARG", help=f"{REF_HELP} Default: now. With --try, ARGs go to the agent."),
    ] = None,
    count: Annotated[int | None, typer.Option("-n", min=1, max=50, metavar="N", help="How many forks.")] = None,
    name: Annotated[str | None, typer.Option(help="Its name. Several get a number each.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", resolve_path=True, help="Its folder. Several get one each inside it."),
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Reuse the conversation in this folder, and touch no file.")
    ] = False,
    tries: Annotated[
        list[str] | None,
        typer.Option("--try", metavar="PROMPT", help="Run the agent headless in a fork with this prompt. Repeatable."),
    ] = None,
    check: Check = None,
    route: Routes = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Make new sessions with the history and the files of one point, each in a folder of its own.

    Examples: `fork -n 3`, `fork 4 --try "Use a queue" --try "Use a lock" --check "pytest -q"`.
    """
    refs, extra = split_at_dashes(words or [])
    if len(refs) > 1 or ((extra or check) and not tries):
        raise typer.BadParameter("give one REF. --check and arguments after -- go with --try")
    if here and (folder or tries):
        raise typer.BadParameter("it makes no folder, so it goes with neither --dir nor --try", param_hint="--here")
    prompts = [prompt for prompt in tries or () for _ in range(count or 1)]
    wish = ForkWish(refs[0] if refs else None, len(prompts) or count or 1, name, folder, here)
    with opened() as app:
        original = session_to_change(app, session, wish.ref)
        commands = [trying.headless_command(original, prompt, extra) for prompt in prompts]
        forks = make_forks(app, original, wish)
        rows = [fork.to_json() for fork in forks]
        if commands:
            _print_remarks(forks)
            statuses = trying.run_all(app, forks, commands, route or [])
            compared = comparison(app, [app.store.sessions.get(fork.session.id) for fork in forks], check)
            rows = [
                row | figures | {"status": status}
                for row, figures, status in zip(rows, compared, statuses, strict=True)
            ]
    if as_json:
        output.print_json(rows)
    elif commands:
        print_comparison(rows)
    else:
        _print_forks(forks)
    if commands and all(row["status"] for row in rows):
        raise CtxproxyError("The agent failed in every fork. The forks stay, for another try or for `ctxproxy rm`.")


def compare_command(
    names: Annotated[list[str] | None, typer.Argument(metavar="SESSION", help="Default: this session's forks.")] = None,
    check: Check = None,
    diff: Annotated[bool, typer.Option("--diff", help="Show how the files of two differ.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show forks side by side, counted from the fork point.

    Examples: `compare --check "pytest -q"`, `compare fork-1 fork-2 --diff`.
    """
    with opened() as app:
        forks = [named_session(app, workspace_here(app), name) for name in names or ()]
        forks = forks or forks_to_compare(app, session_to_read(app, session))
        if not diff:
            rows = comparison(app, forks, check)
            output.print_json(rows) if as_json else print_comparison(rows)
            return
        if len(forks) != 2:
            raise CtxproxyError(f"--diff compares two forks. Name two of: {', '.join(map(label, forks))}.")
        changes = difference(app, *forks)
        if as_json:
            output.print_json([asdict(summary) for summary in summarize(app.files, changes)])
        else:
            print(
                f"a/ is {label(forks[0])}, b/ is {label(forks[1])}{'' if changes else ': their files are the same'}",
                file=sys.stderr,
            )
            print_patch(unified_diff(app.files, changes))


def pick_command(
    name: Annotated[str, typer.Argument(metavar="SESSION", help="The fork's name or id.")],
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring a fork's files and conversation back to the session that it came from.

    Example: `pick fork-2`.
    """
    with opened() as app:
        fork = named_session(app, workspace_here(app), name)
        propose(
            app,
            origin_of(app, fork),
            partial(plan_pick, app, fork_id=fork.id),
            yes=yes,
            dry_run=dry_run,
            as_json=as_json,
        )


def _print_forks(forks: list[Fork]) -> None:
    for fork in forks:
        kind = (
            "a git worktree"
            if fork.is_worktree
            else "in this folder"
            if fork.session.fork == "here"
            else "a plain folder"
        )
        print(f"{output.styled('title', label(fork.session))}  {output.styled('quiet', kind)}\n  {fork.command}")
    _print_remarks(forks)
    output.say("\nThe conversation started that way goes on from here. Then: `ctxproxy compare`, `ctxproxy pick NAME`.")


def _print_remarks(forks: list[Fork]) -> None:
    for remark in dict.fromkeys(remark for fork in forks for remark in fork.remarks):
        output.say(f"! {remark}", "warning", stream=sys.stderr, hang=2)
