"""After a fork or a pick, the history names another folder. The model's tool calls must not follow it there."""

import re
from collections.abc import Callable

from ctxproxy.dialects import CallRewriter
from ctxproxy.history.model import Node, Session
from ctxproxy.recording.admission import Admission
from ctxproxy.store import Store


def path_rewriter(store: Store, admission: Admission) -> CallRewriter | None:
    """For the call's response. It notes on the frame whether it changed a path."""
    call, frame, session = admission.call, admission.frame, admission.session
    if session is None or (relocate := relocation(store, session, admission.node)) is None:
        return None

    def rewrite(text: str) -> str:
        changed = relocate(text)
        frame.relocated |= changed != text
        return changed

    return call.dialect.call_rewriter(call.endpoint, admission.arrival.request.body, rewrite)


def relocation(store: Store, session: Session, node: Node) -> Callable[[str], str] | None:
    """Turns paths in the other copies of the project into paths in this one. None if there is no other."""
    if not session.ruled or node.kind not in ("main", "subagent"):
        return None
    folders = {each.workspace for each in store.nodes.path(node.origin or node.parent)} | _ancestral(store, session)
    own = session.workspace
    if folders <= {own}:
        return None
    # Longest first, and this folder among them, since one copy may lie inside another.
    names = "|".join(map(re.escape, sorted(folders | {own}, key=len, reverse=True)))
    pattern = re.compile(rf"(?:(?<![\w.~-])|(?<=\\[nt]))(?:{names})(?![\w-]|\.\w)")
    return lambda text: pattern.sub(lambda _: own, text)


def _ancestral(store: Store, session: Session) -> set[str]:
    origin = store.sessions.find(session.forked_from) if session.fork else None
    return {origin.workspace, *_ancestral(store, origin)} if origin else set()
