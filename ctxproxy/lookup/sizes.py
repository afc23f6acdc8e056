"""How large a session's context is at any point of it."""

from collections.abc import Sequence

from ctxproxy.agents import Model, profile_named
from ctxproxy.context.listings import plain_name
from ctxproxy.context.prices import Prices
from ctxproxy.context.sizes import estimate_text
from ctxproxy.history.model import Node, Session
from ctxproxy.store import Frame, Store

_OVERSHOOT = 1.1
"""An agent compacts after the call that passes its limit."""


def in_context(branch: Sequence[Node]) -> list[Node]:
    """The nodes that no summary has replaced."""
    start = max((at for at, node in enumerate(branch) if node.kind == "summary"), default=0)
    return list(branch[start:])


def last_measured(store: Store, head: str | None) -> Frame | None:
    """The newest step on a branch whose size the provider reported."""
    for node in reversed(store.nodes.path(head)):
        frame = store.frames.find(node.id) if node.kind == "main" else None
        if frame and frame.context_tokens is not None:
            return frame
    return None


def size_after(store: Store, session: Session, head: str | None) -> int | None:
    """The tokens that a next prompt would be added to. None if no usage figure tells."""
    branch = in_context(store.nodes.path(head))
    frame = last_measured(store, head)
    ids = [node.id for node in branch]
    if frame is None or frame.id not in ids:
        return _size_before_first_step(store, session, head)
    later = branch[ids.index(frame.id) :]
    outputs = store.outputs.of_steps([node.id for node in later])
    added = sum(each.tokens for each in outputs if each.step != frame.id or each.from_tool)
    notes = sum(estimate_text(node.text or "") for node in later if node.kind == "note")
    size = (frame.context_tokens or 0) + (frame.answer_tokens or 0) + added + notes
    return size - _evicted_since(store, session, later[0], set(ids))


def window_of(store: Store, prices: Prices, frame: Frame) -> int | None:
    """The one that the agent works to. A context that has passed it shows that the user has raised it."""
    if given := prices.given_window(frame.model):
        return given
    context, betas = frame.context_tokens or 0, frame.headers.get("anthropic-beta", "")
    largest = prices.window(frame.model, betas, context, frame.url)
    profile = profile_named(store.nodes.get(frame.id).agent)
    own = profile.window(Model(plain_name(frame.model or ""), largest, frame.url, betas))
    return own if own and context <= own * _OVERSHOOT else largest or own


def _size_before_first_step(store: Store, session: Session, head: str | None) -> int | None:
    """From the first step that followed, less what was added since."""
    # With every turn rewound, the agent's own history still starts with a measured step.
    branch = store.nodes.path(session.head or session.tip)
    ids = [node.id for node in branch]
    if head is not None and head not in ids:
        return None
    later = ids[ids.index(head) + 1 :] if head else ids
    for at, node_id in enumerate(later):
        if (frame := store.frames.find(node_id)) and frame.context_tokens is not None:
            outputs = store.outputs.of_steps(later[: at + 1])
            added = sum(each.tokens for each in outputs if each.step != frame.id or not each.from_tool)
            return max(frame.context_tokens - added, 0)
    return None


def _evicted_since(store: Store, session: Session, measured: Node, present: set[str]) -> int:
    """The saving of evictions that the measured call did not yet show, less that of those undone since."""
    now = store.rules.stubs_at(session.id)
    # The measured call did not yet hold its own results.
    then = {stub for stub in store.rules.stubs_at(measured.session or "", measured.seq) if stub.owner != measured.id}
    return sum(each.saved for each in now if each.owner in present) - sum(
        each.saved for each in then if each.owner in present
    )
