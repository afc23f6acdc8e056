"""Running a command of the command line for the chat, with what it prints as the answer."""

from contextlib import suppress
from typing import Any

import typer

from ctxproxy import cli
from ctxproxy.cli import chat_context, output
from ctxproxy.cli.commands import PANELS, STARTING
from ctxproxy.cli.parsing import Command, command_named
from ctxproxy.history.model import Node, Session
from ctxproxy.project import Project
from ctxproxy.project.chatting import Question

_STALE = "The files or the conversation changed since that plan was made, so nothing was done. This is the plan now."
_HELP = """\
ctx log           the turns of this conversation
ctx diff last     what the last turn changed
ctx context       what fills the context window
ctx rewind 3      take back turn 3 and all after it, files too
ctx undo          take back that rewind
ctx help rewind   the options of one command

{panels}

A command that shows a plan waits for `yes` or `no`, or takes --yes.
ctxproxy answers these itself. The model never sees them."""


def respond(project: Project, session: Session, node: Node, words: list[str]) -> str:
    chat = chat_context.ChatContext(project, session.id)
    if words[0] in ("yes", "no"):
        question = project.question_before(node)
        if question is None:
            return f"There is no plan to answer: `ctx {words[0]}` must come right after the command that shows one."
        if words[0] == "no":
            return "Nothing was changed."
        words, chat.confirmed = question
    token = chat_context.current.set(chat)
    try:
        _run(project, session, words)
    except chat_context.NeedsAnswer as asked:
        project.leave_question(node, Question(words, asked.fingerprint))
        output.say(f"\n{asked.question} Type `yes` or `no`.")
        if chat.confirmed is not None:
            return f"{_STALE}\n\n{chat.output.getvalue()}"
    except cli.FAILURES as error:
        output.say(cli.explain(error))
    finally:
        chat_context.current.reset(token)
    return chat.output.getvalue()


def _run(project: Project, session: Session, words: list[str]) -> None:
    name, *rest = [words[1], "--help"] if words[0] == "help" and words[1:] else words
    if name == "help":
        panels = (f"{panel + ':':<13}{', '.join(names)}" for panel, names in PANELS.items() if names != STARTING)
        output.write(_HELP.format(panels="\n".join(panels)))
        return
    if name in STARTING:
        output.need_terminal(f"`{name}`")
    command = command_named(name)
    if {"--help", "-h"} & set(rest):
        output.say(command.get_help(command.context_class(command, info_name=f"ctxproxy {name}")))
        return
    with suppress(typer.Exit), command.make_context(f"ctxproxy {name}", rest) as context:
        _require_own_project(project, session, command, context.params)
        command.invoke(context)


def _require_own_project(project: Project, session: Session, command: Command, given: dict[str, Any]) -> None:
    """Whoever has the proxy's token can type these, such as an agent in a container. The token is for one project."""
    for parameter in command.params:
        value, kind = given.get(parameter.name or ""), parameter.metavar or ""
        is_session = kind == "ID" or "SESSION" in kind
        if value and (is_session or "REF" in kind):
            is_foreign = project.is_foreign_session if is_session else project.is_foreign_frame
            for word in [value] if isinstance(value, str) else value:
                if is_foreign(word, session):
                    output.need_terminal(f"{word} belongs to another workspace, and so")
