"""What the rest of ctxproxy takes for granted in a history, checked in one that came from a file."""

from ctxproxy.agents import profile_named
from ctxproxy.dialects import DIALECTS, Dialect
from ctxproxy.history.anchors import Reading
from ctxproxy.jsonio import Json
from ctxproxy.sharing import records
from ctxproxy.sharing.reading import Bundle
from ctxproxy.sharing.records import require
from ctxproxy.store.series import shared_length

_MOST_NODES = 50_000
_MOST_BODY_BYTES = 20_000_000_000
"""Over all requests, each counted whole. It bounds the time that an import takes."""
_DEEPEST_GRAFTS = 100
_MOST_FOLDERS = 200
_WITHOUT_CALL = ("unseen", "note", "summary", "stale")
_WITNESSES = ("main", "local", "compaction")
"""The kinds of call from whose request a branch's history may be read."""


def check(bundle: Bundle) -> None:
    nodes, session = bundle.nodes, bundle.session
    require(len(nodes) <= _MOST_NODES, f"it has over {_MOST_NODES:,} frames")
    require(len(session.folders) <= _MOST_FOLDERS, "it names too many folders")
    require(session.dialect in DIALECTS, "its API is none that this ctxproxy knows")
    sizes = (bundle.values.size(each) for node in nodes if node.call for each in set(node.call.bodies.values()))
    require(sum(sizes) <= _MOST_BODY_BYTES, f"its requests add up to over {_MOST_BODY_BYTES // 10**9} GB")
    _check_references(bundle)
    require(_is_on_branches(nodes, session.head), "it ends on a call that is no step")
    anchors: list[int] = []
    grafts: list[int] = []
    for at, node in enumerate(nodes):
        _check_links(nodes, at, node)
        anchors.append(len(node.owners) + (0 if node.sent_parent is None else anchors[node.sent_parent]))
        grafts.append(grafts[node.graft.node] + 1 if node.graft else 0)
        require(grafts[-1] <= _DEEPEST_GRAFTS, "it is a fork of too many forks")
        if node.call:
            _check_call(bundle, node, node.call)
    _check_requests(bundle, anchors)


def _check_references(bundle: Bundle) -> None:
    named = [bundle.session.head, *(each.node for each in bundle.substitutions), *(e.node for e in bundle.outputs)]
    for change in bundle.changes:
        bundle.trees.require_tree(max(change.before, change.after))
        named += [max(each.frame, each.step) for each in change.workers]
        require(len({each.frame for each in change.workers}) == len(change.workers), "a change names a frame twice")
    named += [node.graft.witness for node in bundle.nodes if node.graft]
    require(max(named) < len(bundle.nodes), "it names a frame that is not there")


def _check_links(nodes: list[records.Node], at: int, node: records.Node) -> None:
    earlier = (node.parent, node.sent_parent, node.origin)
    require(all(each is None or each < at for each in earlier), "a frame follows a later one")
    require(all(owner <= at for owner in node.owners), "a frame holds what a later one said")
    require((node.call is None) == (node.kind in _WITHOUT_CALL), "a frame's kind and content disagree")
    if node.parent is not None and _is_on_branches(nodes, at):
        require(_is_on_branches(nodes, node.parent), "a step follows a call that is no step")
    require(node.call or not (node.owners or node.sent_parent is not None), "a frame with no call has a request")
    require(node.kind != "replay" or node.sent_parent is None, "a replay goes on from a call")
    if node.kind in ("unseen", "summary"):
        shown_by = next((nodes[each] for each in range(at, len(nodes)) if nodes[each].call), None)
        require(shown_by and shown_by.kind in _WITNESSES, "a turn lacks the call that holds it")
    if node.graft and (node.parent is None or node.graft != nodes[node.parent].graft):
        ancestor = node.parent
        while ancestor is not None and ancestor > node.graft.node:
            ancestor = nodes[ancestor].parent
        is_held = nodes[node.graft.witness].kind in _WITNESSES
        require(ancestor == node.graft.node and is_held, "a frame takes its history from another branch")


def _is_on_branches(nodes: list[records.Node], number: int) -> bool:
    return nodes[number].kind in ("main", "unseen", "note", "summary")


def _check_call(bundle: Bundle, node: records.Node, call: records.Call) -> None:
    require(call.dialect in DIALECTS, "a call's API is none that this ctxproxy knows")
    require(call.changes_before <= len(bundle.changes), "it names a change that is not there")
    if call.snapshot is not None:
        bundle.trees.require_tree(call.snapshot)
    require("sent_whole" in call.bodies or node.kind not in _WITNESSES, "a step lacks its request")


def _check_requests(bundle: Bundle, anchors: list[int]) -> None:
    """Each has as many anchors as its node says. Of one that goes on from another, only the end is counted."""
    old: list[Json] = []
    count, last = 0, None
    for at, call, number in bundle.bodies("sent_whole"):
        dialect, node = DIALECTS[call.dialect], bundle.nodes[at]
        items = _items(bundle, dialect, number)
        start = dialect.last_answer_start(items, shared_length(old, items)) if last == (dialect, node.agent) else 0
        count = count - _anchors_in(dialect, node, old[start:]) if start else 0
        count += _anchors_in(dialect, node, items[start:])
        if count != anchors[at]:
            count = _anchors_in(dialect, node, items)
        require(count == anchors[at] or node.kind not in _WITNESSES, "a request does not match its history")
        old, last = items, (dialect, node.agent)
    for _, call, number in bundle.bodies("upstream_whole"):
        if number != call.bodies.get("sent_whole"):
            _items(bundle, DIALECTS[call.dialect], number)


def _items(bundle: Bundle, dialect: Dialect, number: int) -> list[Json]:
    items = dialect.items(bundle.values.whole(number))
    require(items is not None, "a request is not one of its API")
    return items or []


def _anchors_in(dialect: Dialect, node: records.Node, items: list[Json]) -> int:
    return len(Reading(dialect.blocks(items), profile_named(node.agent)).anchors)
