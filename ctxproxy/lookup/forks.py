"""Where a fork began, and what is its own."""

import re
from collections.abc import Callable

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.lookup.sessions import label
from ctxproxy.store import Operation, Store


def own_branch(store: Store, fork: Session) -> list[Node]:
    """The part of a fork's branch that it did not inherit."""
    inherited = {node.id for node in store.nodes.path(fork.base)}
    return [node for node in store.nodes.path(fork.head) if node.id not in inherited]


def start_of(store: Store, fork: Session) -> Operation:
    return next(each for each in store.rules.operations(fork.id) if each.kind == "fork")


def origin_of(store: Store, fork: Session) -> Session:
    origin = store.sessions.find(fork.forked_from)
    if origin is None or not fork.fork:
        raise CtxproxyError(
            f"Session {label(fork)} is not a fork of a session in the store. `ctxproxy compare` lists this"
            " session's forks."
        )
    return origin


def relocation(store: Store, session: Session, head: str | None) -> Callable[[str], str] | None:
    """Turns paths in the other copies of the project into paths in this one. None if there is no other."""
    if not session.ruled:
        return None
    folders = {each.workspace for each in store.nodes.path(head)} | _ancestral(store, session)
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
