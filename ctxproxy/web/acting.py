"""Routes that change something. Each answers with its plan, and acts only when that plan's fingerprint comes back."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Literal

from ctxproxy import jsonio
from ctxproxy.context.prices import Terms
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.points import named_nodes
from ctxproxy.operations.evict import plan_evict
from ctxproxy.operations.fork import ForkWish, fork_point, make_forks
from ctxproxy.operations.pick import origin_of, plan_pick
from ctxproxy.operations.planning.plan_text import file_lines, outcome_lines, plan_lines
from ctxproxy.operations.planning.plans import Planner, carry_out
from ctxproxy.operations.replay_keys import replay
from ctxproxy.operations.request import Line
from ctxproxy.operations.resending import Resend
from ctxproxy.operations.rewind import Rewind, plan_rewind
from ctxproxy.operations.undo import plan_redo, plan_undo
from ctxproxy.text import wording
from ctxproxy.web.asking import Asked, BadRequest
from ctxproxy.workspace import summarize

_MOST_FILES = 500
_CHANGED = "The files or the conversation changed since that plan was made, so nothing was done. Look at the new plan."
_HALVES: dict[str | None, Literal["files", "conversation"] | None] = {
    None: None,
    "files": "files",
    "conversation": "conversation",
}


def rewind(asked: Asked) -> Json:
    only, exact = asked.text("only"), asked.flag("exact")
    if only not in _HALVES:
        raise BadRequest("`only` must be files or conversation.")
    if exact and only == "conversation":
        raise BadRequest("An exact rewind restores files, so it cannot be of the conversation only. Choose one.")
    wish = Rewind(asked.required("ref"), _HALVES[only], asked.text("note"), exact)
    return _propose(asked, asked.session, partial(plan_rewind, asked.app, wish=wish))


def undo(asked: Asked) -> Json:
    return _propose(asked, asked.session, partial(plan_undo, asked.app, name=asked.text("op")))


def redo(asked: Asked) -> Json:
    return _propose(asked, asked.session, partial(plan_redo, asked.app, name=asked.text("op")))


def evict(asked: Asked) -> Json:
    return _propose(asked, asked.session, partial(plan_evict, asked.app, ref=asked.required("ref")))


def pick(asked: Asked) -> Json:
    chosen = asked.session
    return _propose(asked, origin_of(asked.app, chosen), partial(plan_pick, asked.app, fork_id=chosen.id))


def fork(asked: Asked) -> Json:
    app, session = asked.app, asked.session
    wish = ForkWish(asked.text("ref"), asked.number("n", 1, 1, 50), asked.text("name"), here=asked.flag("here"))
    point = fork_point(app, session, wish)
    lines: list[Line] = [("title", f"Make {wording.counted(wish.count, 'fork')} of the session as it is {point.label}")]
    if wish.here:
        lines.append(("plain", "Only the conversation is reused. No folder is made and no file is touched."))
    else:
        lines.append(("plain", "Each gets a folder of its own, a worktree if this is a git repository."))
        now = app.store.spans.last_seen(session.workspace)
        files = summarize(app.files, app.files.diff(now, point.snapshot)) if now and point.snapshot else []
        heading = "How its files differ from yours, which stay" if files else "Its files are the same as yours"
        lines += [("heading", heading), *file_lines(files[:_MOST_FILES])]
        if app.settings.fork_setup:
            lines.append(("warning", f"fork_setup: `{app.settings.fork_setup}` runs in each new folder."))
    facts = (wish, point.head, point.snapshot)
    return _offer(asked, lines, facts, lambda: {"forks": [each.to_json() for each in make_forks(app, session, wish)]})


def replay_step(asked: Asked) -> Json:
    app, session, site = asked.app, asked.session, asked.site
    node = named_nodes(app, session, asked.required("ref"))[0]
    frame = app.store.frames.get(node.id)
    wish = Resend(node.id, session.id, asked.text("prompt"), asked.text("model"), asked.number("n", 1, 1, 100))
    model = wish.model or frame.model
    rates = app.prices.rates(model, frame.input_tokens, Terms(frame.url)) if frame.input_tokens else None
    price = wish.count * rates.cost(frame.input_tokens or 0, output=frame.output_tokens or 0) if rates else None
    cost = "" if price is None else f" With no cache hit that is about {wording.dollars(price)} at API prices."
    calls = f"{wording.counted(wish.count, 'call')} of {wording.tokens(frame.input_tokens)} tokens"
    lines: list[Line] = [
        ("title", f"Send step {node.ref} to {model or 'the model'} again"),
        ("plain", "The answers become a side branch, which the agent never sees. No tool runs."),
        ("heading", "No file changes"),
        ("warning", f"billed: {calls} will use your API key.{cost}"),
    ]
    return _offer(asked, lines, wish, lambda: {"answers": replay(app, wish, site.network, rerouted=site.rerouted)})


def _propose(asked: Asked, session: Session, planner: Planner) -> Json:
    plan = planner(session)
    fingerprint = _digest(plan.fingerprint)
    if _is_confirmed(asked, fingerprint):
        plan = carry_out(asked.app, session, planner, plan.fingerprint)
    advice = outcome_lines(plan)[1:] if plan.op else []
    return dict(plan.to_json()) | {"fingerprint": fingerprint, "lines": plan_lines(plan, _MOST_FILES), "advice": advice}


def _offer(asked: Asked, lines: list[Line], facts: object, act: Callable[[], Json]) -> Json:
    """For the two actions that change nothing that exists, and so have no `Plan`."""
    fingerprint = _digest(repr(facts))
    applied = _is_confirmed(asked, fingerprint)
    return {"applied": applied, "fingerprint": fingerprint, "lines": lines} | (act() if applied else {})


def _is_confirmed(asked: Asked, fingerprint: str) -> bool:
    confirmed = asked.text("confirm")
    if confirmed not in (None, fingerprint):
        raise CtxproxyError(_CHANGED)
    return confirmed is not None


def _digest(text: str) -> str:
    return sha256(jsonio.encode(text)).hexdigest()[:32]
