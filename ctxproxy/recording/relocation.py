"""After a fork or a pick, the history names another folder. The model's tool calls must not follow it there."""

import re
from collections.abc import Callable

from ctxproxy.history.model import Node, Session
from ctxproxy.state.app import App


def relocation(app: App, session: Session, node: Node) -> Callable[[str], str] | None:
    """Turns paths in the other copies of the project into paths in this one. None if there is no other."""
    if not session.ruled or node.kind not in ("main", "subagent"):
        return None
    folders = {each.workspace for each in app.store.nodes.path(node.origin or node.parent)} | _ancestral(app, session)
    own = session.workspace
    if folders <= {own}:
        return None
    # Longest first, and this folder among them, since one copy may lie inside another.
    names = "|".join(map(re.escape, sorted(folders | {own}, key=len, reverse=True)))
    pattern = re.compile(rf"(?:(?<![\w.~-])|(?<=\\[nt]))(?:{names})(?![\w-]|\.\w)")
    return lambda text: pattern.sub(lambda _: own, text)


def _ancestral(app: App, session: Session) -> set[str]:
    origin = app.store.sessions.find(session.forked_from) if session.fork else None
    return {origin.workspace, *_ancestral(app, origin)} if origin else set()
