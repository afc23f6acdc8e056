"""What the buttons do. Each carries all that it needs, since any proxy may be the one that hears the press."""

import time
from dataclasses import dataclass, field, replace
from hashlib import sha256

from ctxproxy import jsonio
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.history.refs import turns_of
from ctxproxy.notify.channel import title_of
from ctxproxy.notify.outgoing import Outgoing
from ctxproxy.operations.planning.plan_text import plan_text
from ctxproxy.operations.planning.plans import ViewPlan, carry_out
from ctxproxy.operations.rewind import Rewind, plan_rewind
from ctxproxy.sharing.branch import without_dropped_call
from ctxproxy.state.app import App
from ctxproxy.text import wording

CONFIRMATION_MINUTES = 10
"""A press waits at Telegram while no proxy runs, and must not take effect at tomorrow's start."""
_MOST_FILES = 20
_STALE = "This button has gone stale: {}. Nothing was changed."


@dataclass(frozen=True)
class Answer:
    text: str
    buttons: dict[str, str] = field(default_factory=dict)


def undo_button(app: App, step: Node) -> dict[str, str]:
    """For the turn of this step."""
    turns = turns_of(app.store.nodes.path(step.id))
    return {"Undo last turn": f"undo:{step.session}:{turns[-1].first.id}"} if turns and step.session else {}


def press(app: App, outgoing: Outgoing, data: str) -> Answer:
    try:
        match data.split(":"):
            case ["undo", session, turn]:
                return _ask(app, outgoing, app.store.sessions.get(session), turn)
            case ["yes", session, turn, asked, seal]:
                return _undo(app, app.store.sessions.get(session), turn, asked, seal)
            case ["no"]:
                return Answer("Cancelled. Nothing was changed.")
    except CtxproxyError as error:
        return Answer(wording.harmless(_without_excerpts(str(error))))
    return Answer(_STALE.format("ctxproxy does not know it"))


def _ask(app: App, outgoing: Outgoing, session: Session, turn: str) -> Answer:
    outgoing.prepare(session.workspace, session.tip)
    plan, asked = _plan(app, session, turn), str(int(time.time()))
    # Masked here, since the plan's text cuts a prompt short.
    dropped = [replace(step, text=outgoing.masked(step.text or "", 1000)) for step in plan.dropped]
    shown = replace(plan, dropped=dropped, notes=list(map(without_dropped_call, plan.notes)))
    return Answer(
        f"{title_of(session.workspace)}\n{plan_text(shown, _MOST_FILES)}\n\nGo ahead?",
        {"Yes, undo it": f"yes:{session.id}:{turn}:{asked}:{_seal(app, plan, asked)}", "Cancel": "no"},
    )


def _undo(app: App, session: Session, turn: str, asked: str, seal: str) -> Answer:
    def confirmed_plan(session: Session) -> ViewPlan:
        plan = _plan(app, session, turn)
        if seal != _seal(app, plan, asked):
            raise CtxproxyError(_STALE.format("the files or the conversation have changed since that question"))
        if time.time() - int(asked) > CONFIRMATION_MINUTES * 60:
            raise CtxproxyError(_STALE.format(f"that question is over {CONFIRMATION_MINUTES} minutes old"))
        return plan

    plan = carry_out(app, session, confirmed_plan)
    return Answer(
        f"Done: turn {app.store.nodes.get(turn).turn} is undone, with {wording.counted(len(plan.files), 'file')}."
        " `ctxproxy undo` brings it back."
    )


def _plan(app: App, session: Session, turn: str) -> ViewPlan:
    turns = turns_of(app.store.nodes.path(session.head))
    if not turns or turns[-1].first.id != turn:
        raise CtxproxyError(_STALE.format("its turn is no longer the last one"))
    return plan_rewind(app, session, Rewind(turn))


def _seal(app: App, plan: ViewPlan, asked: str) -> str:
    """With the count of operations, so that a confirmation works only once."""
    operations = len(app.store.rules.operations(plan.session.id))
    return sha256(jsonio.encode(f"{plan.fingerprint} {operations} {asked}")).hexdigest()[:16]


def _without_excerpts(error: str) -> str:
    """A conflict quotes the lines in question, indented below the file's name. They stay on this machine."""
    return "\n".join(line for line in error.splitlines() if not line.startswith("    "))
