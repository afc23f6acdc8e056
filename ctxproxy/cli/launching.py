"""run, resume, shell-init, serve and env."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.actions.app import App
from ctxproxy.actions.network import Network, named_hosts
from ctxproxy.actions.sessions import label, named_session
from ctxproxy.agents import AGENTS, profile_named, profile_of_command
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, Hosts, Routes, opened, session_to_read, split_at_dashes, workspace_here
from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import find_root

NoAuth = Annotated[
    bool, typer.Option("--no-auth", help="Ask for no token. Other users of this machine can then use the proxy.")
]
Workspace = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        exists=True,
        file_okay=False,
        resolve_path=True,
        help="The folder to snapshot. Default: the git top level, else this one.",
    ),
]
Guard = Annotated[
    int | None,
    typer.Option(
        metavar="[TOKENS]",
        min=0,
        help="Save a tool output over this size to a file, and give the model its ends and the path.",
    ),
]


def run_command(
    command: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The agent and its arguments.")],
    name: Annotated[str | None, typer.Option(help="A name for the session.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The fork that the conversation continues.")] = None,
    workspace: Workspace = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Run an agent through the proxy.

    Examples: `run -- claude`, `run --name spike -- codex`, `run --host localhost:11434 -- python agent.py`.
    """
    from ctxproxy.cli.agent_run import AgentRun

    with opened(guard=guard) as app:
        run = AgentRun(app, _network(app, route, host), auth=not no_auth)
        fork = named_session(app, workspace_here(app), session) if session else None
        if fork and not fork.fork:
            raise CtxproxyError(
                f"Session {label(fork)} is not a fork. Go on with it by `ctxproxy resume {label(fork)}`, or"
                " reuse its context by `ctxproxy fork --here`."
            )
        is_elsewhere = fork and not Path.cwd().resolve().is_relative_to(fork.workspace)
        folder = str(workspace or (fork.workspace if fork else find_root(Path.cwd().resolve())))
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
        list[str] | None, typer.Argument(metavar="SESSION -- ARG", help="Arguments after -- go to the agent.")
    ] = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Start a session's agent again through the proxy, where it left off."""
    from ctxproxy.cli.agent_run import AgentRun

    names, extra = split_at_dashes(words or [])
    if len(names) > 1:
        raise typer.BadParameter("name one session, and put the agent's arguments after --", param_hint="SESSION")
    with opened(guard=guard) as app:
        session = session_to_read(app, names[0] if names else None)
        profile = profile_named(session.agent)
        own = session.command if session.command and profile_of_command(session.command[0]) is profile else None
        arguments = [] if session.fork and session.tip is None else profile.resume_arguments(session.conversation)
        if profile.name != "generic" and arguments is not None:
            command = [own[0] if own else profile.name, *arguments, *extra]
        else:
            raise CtxproxyError(
                f"Session {label(session)} was made by a script, and only the script knows how to load its history."
                " Start it again with `ctxproxy run -- CMD`: the rewinds apply once it sends the same messages."
            )
        cwd = session.cwd if session.cwd and Path(session.cwd).is_dir() else session.workspace
        if not Path(cwd).is_dir():
            raise CtxproxyError(
                f"The session's folder, {cwd}, is gone. Put it back, or `ctxproxy fork --session"
                f" {label(session)} last+`."
            )
        run = AgentRun(app, _network(app, route, host), auth=not no_auth)
        status = run.start(
            command, session.workspace, cwd=cwd, fork=session.id if session.fork and session.tip is None else None
        )
    raise typer.Exit(status)


def shell_init_command(
    shell: Annotated[
        str | None, typer.Argument(metavar="SHELL", help="sh, bash, zsh or fish. Default: $SHELL.")
    ] = None,
) -> None:
    """Print shell lines that put `ctxproxy run --` before the agents' own commands.

    Add `eval "$(ctxproxy shell-init)"` to your shell's start-up file. `command claude` then runs one unrecorded.
    """
    is_fish = Path(shell or os.environ.get("SHELL", "")).name == "fish"
    for name in sorted(AGENTS):
        print(
            f"function {name}; ctxproxy run -- {name} $argv; end"
            if is_fish
            else f'{name}() {{ ctxproxy run -- {name} "$@"; }}'
        )


def serve_command(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one. Default: the same as last time."),
    ] = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Run a proxy on loopback until it is stopped, for agents that are started elsewhere."""
    from ctxproxy.proxy.serving import serve

    def announce(port: int) -> None:
        output.say(f"ctxproxy is listening on 127.0.0.1:{port}", "title", stream=sys.stderr)
        output.say(
            'In the folder that an agent will work in:  eval "$(ctxproxy env)"\n'
            "For a client that ignores proxy variables, that also sets a base URL:\n"
            "  ANTHROPIC_BASE_URL=$CTXPROXY_BASE_URL/api.anthropic.com\n"
            "  OPENAI_BASE_URL=$CTXPROXY_BASE_URL/api.openai.com/v1",
            stream=sys.stderr,
        )

    with opened(guard=guard) as app:
        app.listeners.append(lambda alert: output.say(alert.message, "warning", stream=sys.stderr, hang=2))
        network = _network(app, route, host)
        if warning := network.unusable_proxy():
            output.say(warning, "warning", stream=sys.stderr, hang=2)
        serve(app, network, port, str(find_root(Path.cwd().resolve())) if no_auth else None, announce)


def env_command(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Print the variables that send an agent in this folder through the running `serve`.

    Example: `eval "$(ctxproxy env)"`.
    """
    from ctxproxy.proxy.environment import agent_variables, base_url
    from ctxproxy.proxy.tickets import Tickets

    with opened() as app:
        tickets = Tickets(app.settings.home)
        server = tickets.server()
        if server is None or not app.presence.is_held(server.proxy):
            raise CtxproxyError(
                "No `ctxproxy serve` is running. Start one in another terminal, or use `ctxproxy run -- CMD`."
            )
        ticket = tickets.issue(str(workspace or find_root(Path.cwd().resolve())), named_hosts(os.environ))
        variables = agent_variables(
            app.settings.home, Network(hosts=server.hosts), server.port, ticket.token, os.environ
        )
    variables["CTXPROXY_BASE_URL"] = base_url(server.port, ticket.token)
    if as_json:
        output.print_json(variables)
    else:
        print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))


def _network(app: App, route: list[str] | None, host: list[str] | None) -> Network:
    return Network([*app.settings.route, *(route or ())], [*app.settings.host, *(host or ())])
