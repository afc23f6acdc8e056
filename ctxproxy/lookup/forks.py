"""Where a fork began, and what is its own."""

from ctxproxy.history.model import Node, Session
from ctxproxy.state.app import App
from ctxproxy.store import Operation


def own_branch(app: App, fork: Session) -> list[Node]:
    """The part of a fork's branch that it did not inherit."""
    inherited = {node.id for node in app.store.nodes.path(fork.base)}
    return [node for node in app.store.nodes.path(fork.head) if node.id not in inherited]


def start_of(app: App, fork: Session) -> Operation:
    return next(each for each in app.store.rules.operations(fork.id) if each.kind == "fork")
