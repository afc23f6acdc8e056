"""run, resume and shell-init."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.agents import AGENTS, profile_named, profile_of_command
from ctxproxy.cli import completing
from ctxproxy.cli.common import Routes, opened, session_to_read, split_at_dashes, workspace_here
from ctxproxy.cli.proxy_options import Guard, Hosts, NoAuth, Workspace, network_of
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import is_imported, label, named_session
from ctxproxy.operations.mark import NO_AGENT
from ctxproxy.state.app import App
from ctxproxy.store.damage import STORE_ERRORS
from ctxproxy.workspace import find_root


def run_command(
    command: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The agent and its arguments.")],
    name: Annotated[str | None, typer.Option(metavar="NAME", help="A name for the session.")] = None,
    session: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The fork that the conversation continues.", autocompletion=completing.sessions
        ),
    ] = None,
    workspace: Workspace = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Run an agent through the proxy.

    Each call to the model is recorded, with a snapshot of the folder. The exit status is the agent's.
    """
    from ctxproxy.cli.agent_run import AgentRun

    with opened(guard=guard) as app:
        run = AgentRun(app, network_of(app, route, host), auth=not no_auth)
        fork = named_session(app, workspace_here(app), session) if session else None
        if fork and is_imported(fork):
            raise _only_in_a_fork(fork)
        if fork and not fork.fork:
            raise CtxproxyError(
                f"Session {label(fork)} is not a fork. Go on with it by `ctxproxy resume {label(fork)}`, or"
                " reuse its context by `ctxproxy fork --here`."
            )
        is_elsewhere = fork and not Path.cwd().resolve().is_relative_to(fork.workspace)
        folder = str(workspace or (fork.workspace if fork else find_root(Path.cwd().resolve())))
        _enter(app, folder)
        status = run.start(
            command,
            folder,
            cwd=fork.workspace if fork and is_elsewhere else None,
            name=name,
            fork=fork.id if fork else None,
        )
    raise typer.Exit(status)


def resume_command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SESSION] [-- ARG...]",
            help="Default: the latest here. ARGs go to the agent.",
            autocompletion=completing.sessions,
        ),
    ] = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Start a session's agent again, where it left off."""
    from ctxproxy.cli.agent_run import AgentRun

    names, extra = split_at_dashes(words or [])
    if len(names) > 1:
        raise typer.BadParameter("name one session, and put the agent's arguments after --", param_hint="SESSION")
    with opened(guard=guard) as app:
        session = session_to_read(app, names[0] if names else None)
        command = [*_resuming(session), *extra]
        cwd = session.cwd if session.cwd and Path(session.cwd).is_dir() else session.workspace
        if not Path(cwd).is_dir():
            raise CtxproxyError(
                f"The session's folder, {cwd}, is gone. Put it back, or `ctxproxy fork --session"
                f" {label(session)} last+`."
            )
        run = AgentRun(app, network_of(app, route, host), auth=not no_auth)
        _enter(app, session.workspace)
        status = run.start(
            command, session.workspace, cwd=cwd, fork=session.id if session.fork and session.tip is None else None
        )
    raise typer.Exit(status)


def _enter(app: App, workspace: str) -> None:
    """In a fork, the agent gets the fork's virtualenv and paths in place of the original's."""
    if app.store.markers.is_set(workspace):
        from ctxproxy.operations.fork import environment_in

        # The proxy reports a store that cannot be read.
        with suppress(*STORE_ERRORS):
            os.environ.update(environment_in(app, workspace))


def shell_init_command(
    shell: Annotated[
        str | None, typer.Argument(metavar="SHELL", help="sh, bash, zsh or fish. Default: $SHELL.")
    ] = None,
) -> None:
    """Print shell lines that record every agent you start.

    They put `ctxproxy run --` before the agents' own commands. `command claude` then runs one unrecorded.
    """
    is_fish = Path(shell or os.environ.get("SHELL", "")).name == "fish"
    for name in sorted(AGENTS):
        print(
            f"function {name}; ctxproxy run -- {name} $argv; end"
            if is_fish
            else f'{name}() {{ ctxproxy run -- {name} "$@"; }}'
        )


def _resuming(session: Session) -> list[str]:
    """The command with which the agent takes up its own saved conversation."""
    name, profile = label(session), profile_named(session.agent)
    if session.agent == NO_AGENT:
        raise CtxproxyError(f"No agent has worked in session {name}. Start one with `ctxproxy run -- claude`.")
    if is_imported(session):
        raise _only_in_a_fork(session)
    arguments = [] if session.fork and session.tip is None else profile.resume_arguments(session.conversation)
    if profile.name == "generic" or arguments is None:
        raise CtxproxyError(
            f"Session {name} was made by a script, and only the script knows how to load its history."
            " Start it again with `ctxproxy run -- CMD`: the rewinds apply once it sends the same messages."
        )
    is_own = session.command and profile_of_command(session.command[0]) is profile
    return [session.command[0] if session.command and is_own else profile.name, *arguments]


def _only_in_a_fork(imported: Session) -> CtxproxyError:
    return CtxproxyError(
        f"Session {label(imported)} came from an export, so no agent here holds it. Go on from it in a fork:"
        f" `ctxproxy fork --session {label(imported)}`."
    )
