"""Commands typed in the agent's own chat, such as `ctx rewind 3`. The proxy answers them, at no cost in tokens."""

import re
import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import NoReturn

from ctxproxy import jsonio
from ctxproxy.chat import answers
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.matching import Arrival
from ctxproxy.history.model import Node, Placement, Session
from ctxproxy.operations.evict import plan_evict
from ctxproxy.operations.fork import ForkWish
from ctxproxy.operations.planning.file_wish import FileWish
from ctxproxy.operations.planning.plan_text import outcome_lines, plan_text
from ctxproxy.operations.planning.plans import Planner, carry_out
from ctxproxy.operations.rewind import Rewind, plan_rewind
from ctxproxy.operations.undo import plan_redo, plan_undo
from ctxproxy.state.app import App

_WORDS = "log|bloat|help|yes|rewind|undo|redo|evict|fork"
_COMMAND = re.compile(rf"ctx (?:{_WORDS})(?: [^\n]*)?")
_WORD_IN_BYTES = re.compile(_WORDS.encode())
_REF = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|[A-Za-z][\w.-]*)\+?")
CUE = b"ctx "
HELP = """\
ctx log           the turns of this conversation
ctx bloat         what is taking up the context
ctx rewind 3      take back turn 3 and all after it, files too (3.2 is a
                  step; --only files|conversation, --note TEXT, --exact)
ctx undo, redo    take back the last of these, or apply it again
                  (all three: --keep PATH, --take PATH, --markers)
ctx evict 3.2     swap that step's output for a short stub
ctx fork [REF]    copy conversation and files to a new folder (-n N)
ctx yes           confirm the plan just shown (or add --yes to it)

ctxproxy answers these itself. The model never sees them."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def may_be_in(content: bytes) -> bool:
    """A quick look at a request that has not been parsed."""
    at = content.find(CUE)
    while at >= 0 and not _WORD_IN_BYTES.match(content, at + len(CUE)):
        at = content.find(CUE, at + len(CUE))
    return at >= 0


def command_in(app: App, arrival: Arrival, placement: Placement) -> list[str]:
    """The words of the command, if the whole of what the person typed is one."""
    if not app.settings.chat_commands or arrival.identity.kind != "main":
        return []
    own = [
        each
        for each, owner in zip(arrival.reading.anchors, placement.owners, strict=True)
        if owner == placement.node.id
    ]
    return _words_of(arrival.reading.typed(own))


def is_about_command(app: App, arrival: Arrival) -> bool:
    """Whether this is a side call, such as a router's, that would show a model the command just typed."""
    request = arrival.request
    is_question = arrival.identity.kind == "side" and request.endpoint.action == "generate"
    if not (app.settings.chat_commands and is_question and request.blocks and request.blocks[-1].role != "assistant"):
        return False
    return bool(_words_of(arrival.profile.quoted_prompt(request.last_text)))


def _words_of(typed: str) -> list[str]:
    if not _COMMAND.fullmatch(typed):
        return []
    try:
        words = shlex.split(typed)[1:]
        _parse(words)
    except ValueError:
        # "ctx rewind is broken, fix it" is meant for the model. "ctx rewind 3 --yse" is a slip.
        words = typed.split()[1:]
        return words if any(word.startswith("--") for word in words[1:3]) else []
    return words


def answer(app: App, session: Session, node: Node, words: list[str]) -> str:
    try:
        text = _run(app, session, node, words)
    except ValueError as error:
        text = f"{error}\n\n{HELP}"
    except CtxproxyError as error:
        text = re.sub(r"`ctxproxy (?=log`|bloat|rewind|undo|redo|evict)", "`ctx ", str(error))
    # Agents render Markdown. The id makes each answer unlike any other, which is all that some agents keep of it.
    return f"ctxproxy [{node.id}]\n\n````\n{text}\n````"


def _run(app: App, session: Session, node: Node, words: list[str]) -> str:
    options, confirmed = _parse(words), None
    if options.command == "yes":
        before = app.store.nodes.find(node.sent_parent) if node.sent_parent else None
        if before is None or before.kind != "local" or before.text is None:
            return "There is no plan to confirm: `ctx yes` must come right after the command that shows one."
        words, confirmed = jsonio.loads(before.text)
        options = _parse([*words, "--yes"])
    match options.command:
        case "help":
            return HELP
        case "log":
            return answers.log(app, session)
        case "bloat":
            return answers.bloat(app, session)
        case "rewind" if options.ref is None:
            return f"{answers.log(app, session)}\n\nName the first turn to take back, as in `ctx rewind 2`."
        case "fork":
            wish = ForkWish(options.ref, options.n, options.name)
            if options.yes:
                return answers.fork(app, session, wish)
            plan_in_words = answers.fork_plan(app, session, wish)
            app.store.nodes.update(node, text=jsonio.dumps([words, None]).decode())
            return f"{plan_in_words}\n\nType `ctx yes` to go ahead."
    planner = _planner(app, session, options)
    if options.yes and not options.dry_run:
        plan = carry_out(app, session, planner, confirmed)
        return "\n".join([plan_text(plan), "", *outcome_lines(plan, "ctx")])
    plan = planner(session)
    if options.dry_run:
        return plan_text(plan)
    app.store.nodes.update(node, text=jsonio.dumps([words, plan.fingerprint]).decode())
    return f"{plan_text(plan)}\n\nType `ctx yes` to go ahead."


def _planner(app: App, session: Session, options: Namespace) -> Planner:
    if options.command == "evict":
        if options.ref is None:
            raise CtxproxyError("Name the step whose output should go, as in `ctx evict 3.2`. `ctx bloat` lists them.")
        return partial(plan_evict, app, ref=options.ref)
    # Plans show paths from the workspace's top.
    files = FileWish.typed(session, Path(session.workspace), options.keep, options.take, options.markers)
    if options.command == "rewind":
        wish = Rewind(options.ref, options.only, options.note, options.exact, files=files)
        return partial(plan_rewind, app, wish=wish)
    return partial(plan_undo if options.command == "undo" else plan_redo, app, name=options.ref, files=files)


def _parse(words: list[str]) -> Namespace:
    command = words[0]
    parser = _Parser(prog=f"ctx {command}", add_help=False, allow_abbrev=False)
    parser.set_defaults(command=command, ref=None)
    if command in ("rewind", "undo", "redo", "evict", "fork"):
        parser.add_argument("ref", nargs="?")
        parser.add_argument("--yes", "-y", action="store_true")
    if command in ("rewind", "undo", "redo", "evict"):
        parser.add_argument("--dry-run", action="store_true")
    if command in ("rewind", "undo", "redo"):
        parser.add_argument("--keep", action="append")
        parser.add_argument("--take", action="append")
        parser.add_argument("--markers", action="store_true")
    if command == "rewind":
        parser.add_argument("--only", choices=("files", "conversation"))
        parser.add_argument("--note")
        parser.add_argument("--exact", action="store_true")
    if command == "fork":
        parser.add_argument("-n", type=int, default=1, choices=range(1, 51), metavar="N")
        parser.add_argument("--name")
    options = parser.parse_args(words[1:])
    if options.ref and not _REF.fullmatch(options.ref):
        raise ValueError(f"{options.ref} is no turn, step or id")
    return options
