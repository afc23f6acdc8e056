"""What the buttons do. Each carries all that it needs, since any proxy may be the one that hears the press."""

import time
from dataclasses import dataclass, field, replace
from hashlib import sha256

from ctxproxy.errors import CtxproxyError
from ctxproxy.notify.channel import title_of
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.request import FileConflicts
from ctxproxy.operations.rewind import Rewind
from ctxproxy.project import Project
from ctxproxy.sharing.outgoing import Outgoing
from ctxproxy.sharing.resplicing import without_dropped_call
from ctxproxy.text import wording
from ctxproxy.workspace import display

CONFIRMATION_MINUTES = 10
"""A press waits at Telegram while no proxy runs, and must not take effect at tomorrow's start."""
_MOST_FILES = 20
_STALE = "This button has gone stale: {}. Nothing was changed."


@dataclass(frozen=True)
class Answer:
    text: str
    buttons: dict[str, str] = field(default_factory=dict)


def undo_button(session_id: str | None, turn: str) -> dict[str, str]:
    """`turn` is the id of the turn's first frame."""
    return {"Undo last turn": f"undo:{session_id}:{turn}"} if session_id else {}


def press(project: Project, outgoing: Outgoing, data: str) -> Answer:
    try:
        match data.split(":"):
            case ["undo", session_id, turn]:
                return _ask(project, outgoing, session_id, turn)
            case ["yes", session_id, turn, asked, seal]:
                return _undo(project, session_id, turn, asked, seal)
            case ["no"]:
                return Answer("Cancelled. Nothing was changed.")
    except FileConflicts as error:
        # The error's own text quotes the files, and their content stays on this machine.
        names = wording.harmless(wording.listed([display(each.path) for each in error.conflicts], _MOST_FILES))
        return Answer(
            f"Nothing was changed: there is a conflict in {names}."
            " Settle it with `ctxproxy rewind last`, or on the page of `ctxproxy ui`."
        )
    except CtxproxyError as error:
        return Answer(wording.harmless(str(error)))
    return Answer(_STALE.format("ctxproxy does not know it"))


def _ask(project: Project, outgoing: Outgoing, session_id: str, turn: str) -> Answer:
    session = project.named_session(session_id)
    outgoing.prepare(session.workspace, session.tip)
    plan, asked = _plan(project, session_id, turn), str(int(time.time()))
    # Masked first: the plan's text cuts a prompt short, and half a secret is no longer recognised.
    dropped = [replace(step, text=outgoing.masked(step.text or "", 1000)) for step in plan.dropped]
    shown = replace(plan, dropped=dropped, notes=list(map(without_dropped_call, plan.notes)))
    return Answer(
        f"{title_of(session.workspace)}\n{shown.text(_MOST_FILES)}\n\nGo ahead?",
        {"Yes, undo it": f"yes:{session.id}:{turn}:{asked}:{_seal(project, plan, asked)}", "Cancel": "no"},
    )


def _undo(project: Project, session_id: str, turn: str, asked: str, seal: str) -> Answer:
    plan = _plan(project, session_id, turn)
    if seal != _seal(project, plan, asked):
        raise CtxproxyError(_STALE.format("the files or the conversation have changed since that question"))
    if time.time() - int(asked) > CONFIRMATION_MINUTES * 60:
        raise CtxproxyError(_STALE.format(f"that question is over {CONFIRMATION_MINUTES} minutes old"))
    done = project.apply(Rewind(turn), plan.session, confirmed=plan.fingerprint)
    return Answer(
        f"Done: turn {done.dropped[0].turn} is undone, with {wording.counted(len(done.files), 'file')}."
        " `ctxproxy undo` brings it back."
    )


def _plan(project: Project, session_id: str, turn: str) -> ViewPlan:
    last = project.start_of_last_turn(session_id)
    if last is None or last.id != turn:
        raise CtxproxyError(_STALE.format("its turn is no longer the last one"))
    return project.plan(Rewind(turn), session_id)


def _seal(project: Project, plan: ViewPlan, asked: str) -> str:
    """Ties a button to its plan, in few bytes. The count of operations makes it work only once."""
    return sha256(f"{plan.fingerprint} {project.operation_count(plan.session.id)} {asked}".encode()).hexdigest()[:16]
