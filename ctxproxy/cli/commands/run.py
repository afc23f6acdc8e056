"""`ctxproxy run`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import completing
from ctxproxy.cli.common import Routes, open_project
from ctxproxy.cli.proxy_options import AutoTrim, Guard, Hosts, NoAuth, Tools, Workspace, proxy_settings, tell
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import is_imported, label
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
    trim: AutoTrim = None,
    tools: Tools = False,
    no_auth: NoAuth = False,
) -> None:
    """Run an agent through the proxy.

    Each call to the model is recorded, with a snapshot of the folder. The exit status is the agent's.

    Examples:
      ctxproxy run -- claude                # Record Claude Code
      ctxproxy run --name spike -- codex    # Name the session
      ctxproxy run --trim -- claude         # Trim old outputs whenever that pays
      ctxproxy run --tools -- claude        # Let the model drop its own detours
      ctxproxy run --guard 20000 -- claude  # Keep huge outputs out of the context
      ctxproxy run --host localhost:11434 -- ./agent.py  # Record a local model
    """
    from ctxproxy.launch.agent import AgentRun, only_in_a_fork

    with open_project() as project:
        fork = project.named_session(session) if session else None
    if fork and is_imported(fork):
        raise only_in_a_fork(fork)
    if fork and not fork.fork:
        raise CtxproxyError(
            f"Session {label(fork)} is not a fork. Go on with it by `ctxproxy resume {label(fork)}`, or"
            " reuse its context by `ctxproxy fork --here`."
        )
    here = Path.cwd().resolve()
    folder = str(workspace or (fork.workspace if fork else find_root(here)))
    cwd = fork.workspace if fork and not here.is_relative_to(fork.workspace) else None
    settings = proxy_settings(project.settings, route, host, guard, trim)
    with closing(AgentRun(settings, tell, auth=not no_auth, tools=tools)) as run:
        argv = run.entering(command, folder, fork)
        raise typer.Exit(run.start(argv, folder, cwd=cwd, name=name, fork=fork.id if fork else None))
