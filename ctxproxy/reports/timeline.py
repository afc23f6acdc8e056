"""A session at a glance: every step of every branch in the order they happened, and what came between them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from ctxproxy.history.model import STEP_KINDS, Node, Session
from ctxproxy.history.refs import steps_of, turns_of
from ctxproxy.jsonio import Json
from ctxproxy.lookup.forks import own_branch
from ctxproxy.lookup.sizes import size_after, total_cost
from ctxproxy.reports import views
from ctxproxy.reports.layers import LAYERS, Stack, stacks_of
from ctxproxy.state.app import App
from ctxproxy.store import Frame
from ctxproxy.store.tables.activity import steps_with_changes
from ctxproxy.text import wording

_TREE_KINDS = (*STEP_KINDS, "note", "summary")
_PROMPT_WIDTH, _TARGET_WIDTH = 200, 100


def timeline_json(app: App, session: Session) -> Json:
    store = app.store
    own = store.nodes.of_session(session.id)
    branch = store.nodes.path(session.head)
    nodes = _tree(app, own, branch)
    frames = store.frames.many(list({node.id for node in (*nodes, *own)}))
    stacks = stacks_of(app, session, nodes, frames)
    current, steps = {node.id for node in branch}, steps_of(nodes)
    latest_step: dict[str | None, str | None] = {}
    for node in nodes:
        latest_step[node.id] = node.id if node.kind in STEP_KINDS else latest_step.get(node.parent)
    sessions = {node.session for node in steps if node.session}
    changed = {step for each in sessions for step in steps_with_changes(store.database, each)}
    asides: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for node in own:
        asides[node.kind, node.origin].append(node.id)
    for mark in store.marks.of(session.workspace):
        asides["mark", latest_step.get(mark.node)].append(mark.name)
    return {
        "session": views.session_json(app, session)
        | {
            "title": title_of(branch or own),
            "fork": session.fork,
            "cost_usd": total_cost(app, [frames[node.id] for node in own if node.id in frames]),
            "next_context_tokens": size_after(app, session, session.head),
        },
        "layers": LAYERS,
        "steps": [
            _step_json(step, frames.get(step.id), stacks.get(step.id))
            | {
                "parent": latest_step.get(step.parent),
                "current": step.id in current,
                "changed_files": step.id in changed,
                "subagents": asides["subagent", step.id],
                "replays": asides["replay", step.id],
                "marks": asides["mark", step.id],
            }
            for step in steps
        ],
        "events": _events(app, session, nodes),
        "notes": [{"parent": latest_step[node.id], "text": node.text} for node in branch if node.kind == "note"],
        "forks": [_fork_json(app, fork) for fork in store.sessions.forks_of(session.id)],
    }


def title_of(nodes: Sequence[Node]) -> str:
    return wording.one_line(next((node.text for node in nodes if node.starts_turn and node.text), ""), _PROMPT_WIDTH)


def _tree(app: App, own: Sequence[Node], branch: Sequence[Node]) -> list[Node]:
    """With what a fork or a pick brought in, and without the attempts that a retry replaced."""
    nodes = {node.id: node for node in branch}
    latest_attempt = {node.chain: node.id for node in own if node.kind == "main"}
    for node in own:
        was_retried = node.outcome != "complete" and latest_attempt.get(node.chain) != node.id
        link = node if node.kind in _TREE_KINDS and not was_retried else None
        while link and link.id not in nodes:
            nodes[link.id] = link
            link = app.store.nodes.find(link.parent) if link.parent else None
    return sorted(nodes.values(), key=lambda node: node.seq)


def _step_json(step: Node, frame: Frame | None, stack: Stack | None) -> Json:
    return {
        "id": step.id,
        "turn": step.turn,
        "step": step.step,
        "outcome": step.outcome if frame else "unseen",
        "prompt": wording.one_line(step.text or "", _PROMPT_WIDTH) if step.starts_turn else None,
        "calls": [
            call | {"target": wording.one_line(call["target"], _TARGET_WIDTH)}
            for call in (views.calls_json(step, frame) if frame else ())
        ],
        "context_tokens": frame.context_tokens if frame else None,
        "cache_read_tokens": frame.cache_read_tokens if frame else None,
        "stack": stack.tokens if stack else None,
        "bloat_from": stack.bloat_from if stack else None,
    }


def _events(app: App, session: Session, nodes: Sequence[Node]) -> list[Json]:
    """Oldest first. `at` counts the steps that came before."""
    order = [step.seq for step in steps_of(nodes)]
    events = [
        views.operation_json(each) | {"at": bisect_right(order, each.after)}
        for each in reversed(app.store.rules.operations(session.id))
    ]
    events += [
        {
            "id": node.id,
            "kind": "compaction",
            "time": views.iso(node.time),
            "description": "the agent replaced its history with a summary",
            "undone": False,
            "at": bisect_right(order, node.seq),
        }
        for node in nodes
        if node.kind == "summary"
    ]
    return sorted(events, key=lambda event: event["at"])


def _fork_json(app: App, fork: Session) -> Json:
    inherited, turns = steps_of(app.store.nodes.path(fork.base)), turns_of(own_branch(app, fork))
    return {
        "session": fork.id,
        "name": fork.name,
        "parent": inherited[-1].id if inherited else None,
        "comparable": fork.fork is not None,
        "turns": len(turns),
        "prompt": wording.one_line(turns[0].prompt, _PROMPT_WIDTH) if turns else None,
    }
