"""The same step again: it takes the place of the attempt that failed."""

from dataclasses import replace

from ctxproxy.history import matching, moves
from ctxproxy.history.matching import Arrival
from ctxproxy.history.model import Placement
from ctxproxy.history.records import Records


def as_retry(records: Records, arrival: Arrival) -> Placement | None:
    """None for a call that tries nothing again."""
    tree, is_main = records.nodes, arrival.identity.kind == "main"
    attempt = None if arrival.is_aside else matching.failed_attempt(tree, arrival)
    if attempt is None:
        return None
    assert attempt.session
    overtaken = moves.was_dropped(records, tree.get(attempt.origin) if attempt.origin else attempt)
    hint = arrival.identity.turn
    counts_retries = arrival.request.headers.get("x-stainless-retry-count", "0") != "0"
    is_automatic = hint == attempt.turn_hint if hint else counts_retries or not attempt.starts_turn
    if overtaken and not is_automatic:
        return None  # The person typed the dropped prompt again.
    session = records.sessions.get(attempt.session)
    if session.tip != attempt.id and attempt.sent_parent is None and not attempt.conversation and is_main:
        return None  # That conversation went on, so this one is new.
    node_id = tree.new_id()
    tail = [[key, node_id if owner == attempt.id else owner] for key, owner in attempt.tail]
    node = replace(attempt, id=node_id, seq=0, time=arrival.time, tail=tail, said=[], outcome="pending")
    if overtaken and is_main:
        node.parent = moves.position(records, session, attempt)
    owners = [owner for _, owner in matching.known_anchors(tree, attempt.sent_parent) + tail]
    previous = tree.get(attempt.sent_parent) if attempt.sent_parent else None
    return Placement(node, session, owners, previous, {node_id}, overtaken, is_retry=True)
