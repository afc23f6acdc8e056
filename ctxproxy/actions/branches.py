"""The whole tree of a session: abandoned branches, forks and replays."""

from collections import defaultdict

from ctxproxy.actions import views
from ctxproxy.actions.app import App
from ctxproxy.actions.sessions import label
from ctxproxy.history.model import STEP_KINDS, Node, Session
from ctxproxy.history.refs import Turn
from ctxproxy.jsonio import Json


def all_turns_json(app: App, session: Session) -> list[Json]:
    """As `log` gives them, newest first. A branch that leaves in the middle of a turn is an entry of its own."""
    store = app.store
    family = {each.id: each for each in _with_forks(app, session)}
    current = {node.id: node for node in store.nodes.path(session.head)}
    nodes = current | {node.id: node for member in family for node in store.nodes.of_session(member)}
    followed = {node.parent for node in nodes.values() if node.kind in (*STEP_KINDS, "note")} | {
        each.head for each in family.values()
    }
    marks = defaultdict(list)
    for mark in store.marks.of(session.workspace):
        marks[mark.node].append(mark.name)
    turns: list[tuple[Turn, Turn | None]] = []
    holding: dict[str | None, Turn] = {}
    for node in sorted(nodes.values(), key=lambda node: node.seq):
        before = holding.get(node.parent)
        if node.kind in ("note", "summary") and before:
            holding[node.id] = before
        elif node.kind in (*STEP_KINDS, "replay") and not _was_retried(node, nodes, followed):
            if before and _extends(before, node, current):
                before.steps.append(node)
                holding[node.id] = before
            else:
                turns.append((holding.setdefault(node.id, Turn([node])), before))
    rows = []
    for turn, before in turns:
        first = turn.first
        opens_fork = (
            first.session != session.id
            and first.session in family
            and (not before or before.first.session != first.session)
        )
        rows.append(
            views.turn_json(app, turn, before)
            | {
                "ref": str(first.turn) if first.step == 1 else first.ref,
                "kind": "replay" if first.kind == "replay" else "turn",
                "current": first.id in current,
                "last_frame": turn.steps[-1].id,
                "fork": label(family[first.session]) if first.session and opens_fork else None,
                "marks": [name for step in turn.steps for name in marks[step.id]],
            }
        )
    return rows[::-1]


def _with_forks(app: App, session: Session) -> list[Session]:
    return [session, *(each for fork in app.store.sessions.forks_of(session.id) for each in _with_forks(app, fork))]


def _was_retried(node: Node, nodes: dict[str, Node], followed: set[str | None]) -> bool:
    if node.kind != "main" or node.outcome == "complete" or node.id in followed:
        return False
    return any(other.chain == node.chain and other.seq > node.seq for other in nodes.values())


def _extends(turn: Turn, node: Node, current: dict[str, Node]) -> bool:
    last = turn.steps[-1]
    is_next_step = node.kind == "main" and node.turn == last.turn and node.step == last.step + 1
    return is_next_step and (node.id in current) == (last.id in current)
