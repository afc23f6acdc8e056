"""Where a conversation stands once operations have moved its head.

Rewind, undo, redo and pick are all moves, so they compose: each acts on the place that the one before it left.
"""

from ctxproxy.history.model import SKIPPED_KINDS, Node, Session
from ctxproxy.history.records import Records, Tree


def position(records: Records, session: Session, last: Node | None) -> str | None:
    """What the next step follows, given the last node in the agent's own history."""
    tree = records.nodes
    start = session.base if last is None else last.parent if last.kind in SKIPPED_KINDS else last.id
    owner = last.session if last is not None and last.session else session.id
    here = start
    for move in records.rules.moves(owner, last.seq if last else 0):
        if move.tip == (last.id if last else None):
            here = move.target
            continue
        left, entered = _ids(tree, move.source), _ids(tree, move.target)
        if start in entered - left:
            here = start
        elif here in left - entered:
            here = move.target
    return here


def without_notes(tree: Tree, node_id: str | None) -> str | None:
    while node_id is not None and (node := tree.get(node_id)).kind == "note":
        node_id = node.parent
    return node_id


def was_dropped(records: Records, node: Node) -> bool:
    """Whether an operation, and not the agent itself, took this step off its branch."""
    if node.session is None or not records.rules.moves(node.session, node.seq):
        return False
    here = position(records, records.sessions.get(node.session), node)
    return node.id not in _ids(records.nodes, here)


def _ids(tree: Tree, node_id: str | None) -> set[str]:
    return {node.id for node in tree.path(node_id)}
