"""`ctxproxy resume`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.agents import profile_named, profile_of_command
from ctxproxy.cli import completing
from ctxproxy.cli.common import Routes, open_project
from ctxproxy.cli.parsing import split_at_dashes
from ctxproxy.cli.proxy_options import AutoTrim, Guard, Hosts, NoAuth, Tools, proxy_settings, tell
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import is_imported, label
from ctxproxy.operations.request import NO_AGENT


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
    trim: AutoTrim = None,
    tools: Tools = False,
    no_auth: NoAuth = False,
) -> None:
    """Start a session's agent again, where it left off.

    Examples:
      ctxproxy resume  # The latest session here
      # Another, with arguments for its agent:
      ctxproxy resume spike -- --model opus
    """
    from ctxproxy.launch.agent import AgentRun, only_in_a_fork

    names, extra = split_at_dashes(words or [])
    if len(names) > 1:
        raise typer.BadParameter("name one session, and put the agent's arguments after --", param_hint="SESSION")
    with open_project() as project:
        session = project.session(names[0] if names else None)
    if is_imported(session):
        raise only_in_a_fork(session)
    command = [*_resuming(session), *extra]
    cwd = session.cwd if session.cwd and Path(session.cwd).is_dir() else session.workspace
    if not Path(cwd).is_dir():
        raise CtxproxyError(
            f"The session's folder, {cwd}, is gone. Put it back, or `ctxproxy fork --session {label(session)} last+`."
        )
    fork = session.id if session.fork and session.tip is None else None
    settings = proxy_settings(project.settings, route, host, guard, trim)
    with closing(AgentRun(settings, tell, auth=not no_auth, tools=tools)) as run:
        raise typer.Exit(run.start(command, session.workspace, cwd=cwd, fork=fork))


def _resuming(session: Session) -> list[str]:
    """The command with which the agent takes up its own saved conversation."""
    name, profile = label(session), profile_named(session.agent)
    if session.agent == NO_AGENT:
        raise CtxproxyError(f"No agent has worked in session {name}. Start one with `ctxproxy run -- claude`.")
    arguments = [] if session.fork and session.tip is None else profile.resume_arguments(session.conversation)
    if profile.name == "generic" or arguments is None:
        raise CtxproxyError(
            f"Session {name} was made by a script, and only the script knows how to load its history."
            " Start it again with `ctxproxy run -- CMD`: the rewinds apply once it sends the same messages."
        )
    is_own = session.command and profile_of_command(session.command[0]) is profile
    return [session.command[0] if session.command and is_own else profile.name, *arguments]
