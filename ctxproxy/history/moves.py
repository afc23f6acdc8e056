"""Where a conversation stands once operations have moved its head.

Rewind, undo, redo and pick are all moves, so they compose: each acts on the place that the one before it left.
"""

from dataclasses import replace

from ctxproxy.history.handover.copies import Resumed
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


def position_of_copy(records: Records, session: Session, resumed: Resumed, node: Node) -> str | None:
    """What a step follows that goes on from a copy. `node` stands for the copy, and is not in the tree yet."""
    copy = resumed.copy
    if resumed.is_whole and session.tip == copy.tip:
        return session.head
    node = replace(node, parent=copy.head if resumed.is_whole else resumed.step, seq=copy.after)
    here = position(records, session, node)
    was_resumed = (
        session.tip and records.nodes.get(session.tip).conversation in (None, copy.id) and session.agent == copy.agent
    )
    return session.head if resumed.is_whole and not was_resumed and _leads_to_head(records, session, here) else here


def was_left_behind(records: Records, session: Session, last: Node, here: str | None) -> bool:
    """Whether the session has gone on from this conversation's end in another one, as after a hand-over."""
    if session.tip in (None, last.id) or last.session != session.id or last.kind not in ("main", "local"):
        return False
    tip = records.nodes.get(session.tip or "")
    is_other = (tip.agent, tip.conversation) != (last.agent, last.conversation) and tip.seq > last.seq
    is_end = is_other and all(each.kind not in ("main", "local") for each in records.nodes.followers(last.id))
    return is_end and _leads_to_head(records, session, here)


def _leads_to_head(records: Records, session: Session, node_id: str | None) -> bool:
    return node_id is None or node_id in _ids(records.nodes, session.head)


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
