"""Where a fork began, and what is its own."""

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
