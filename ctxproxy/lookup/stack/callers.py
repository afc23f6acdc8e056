"""Which conversation a call of one of our MCP tools belongs to.

MCP does not say, and one server may work for an agent, its subagents and several sessions. But the proxy has recorded
the answer in which the model asked for the call.
"""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ctxproxy.agents import tools
from ctxproxy.dialects import Block
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.history.moves import was_dropped
from ctxproxy.history.pops import own_steps
from ctxproxy.lookup.sessions import side_by_side
from ctxproxy.state.app import App
from ctxproxy.store import Frame, Store

_WAIT_SECONDS, _POLL_SECONDS = 45, 0.05
"""An agent may start a tool while the answer still streams, and an answer is stored only at its end."""
_UNCLEAR = "ctxproxy cannot tell which conversation this call belongs to, so nothing was done."


@dataclass(frozen=True)
class ToolUse:
    tool: str
    values: Sequence[str] = ()
    """Its text arguments."""
    proxy: str | None = None
    """The `run` that the server works under, if it knows."""


@dataclass(frozen=True)
class Caller:
    session: Session
    step: Node
    """The newest of its conversation."""
    is_open: bool
    """That step's results are yet to come."""
    shows_values: bool = False
    """A call of that step holds the arguments, so the model will go on seeing them."""


def find_caller(app: App, workspace: str, use: ToolUse, is_served: Callable[[Node], bool] | None = None) -> Caller:
    """`is_served` tells apart steps that made the very same call: one of them may have had its turn already."""
    store, deadline = app.store, time.monotonic() + _WAIT_SECONDS
    while True:
        waiting = _waiting(app, workspace, use.proxy)
        calls = [(node, call) for node, frame in waiting for call in _calls(store, frame) if _names(call, use.tool)]
        exact = [node for node, call in calls if _holds(call, use.values)]
        fresh = [node for node in exact if not (is_served and is_served(node))]
        if fresh or all(node.outcome != "pending" for node, _ in waiting):
            break
        if time.monotonic() > deadline:
            raise CtxproxyError(f"{_UNCLEAR} An answer is still being written. Call the tool again, by itself.")
        time.sleep(_POLL_SECONDS)
    # Code may put the arguments together, so that only the tool's name is found.
    by_name = list({node.id: node for node, _ in calls}.values())
    if found := fresh or exact or (by_name if len(by_name) == 1 else []):
        if was_dropped(store, store.nodes.get(found[0].origin) if found[0].origin else found[0]):
            raise CtxproxyError("The user has rewound the step that made this call, so nothing was done.")
        return Caller(store.sessions.get(found[0].session or ""), found[0], True, bool(exact))
    if by_name or any(node.kind == "subagent" and _is_at_work(app, node) for node, _ in waiting):
        raise CtxproxyError(f"{_UNCLEAR} Call the tool directly, with its arguments written out.")
    return _only_conversation(app, workspace, use.proxy, {node.id for node, _ in waiting})


def _is_at_work(app: App, step: Node) -> bool:
    return any(each.frame == step.id for each in app.store.spans.running(step.workspace))


def _waiting(app: App, workspace: str, proxy: str | None) -> list[tuple[Node, Frame]]:
    """The steps of running proxies that are being answered, or whose calls have no results yet. Newest first."""
    nodes = app.store.nodes.unfollowed(workspace, proxy)
    frames = app.store.frames.many([node.id for node in nodes])
    alive = {name for name in {frame.proxy for frame in frames.values()} if app.presence.is_held(name)}
    steps = [(node, frames[node.id]) for node in nodes if frames[node.id].proxy in alive]
    return [(node, frame) for node, frame in steps if node.outcome == "pending" or frame.tool_calls]


def _calls(store: Store, frame: Frame) -> list[Block]:
    return [block for block in store.frames.answer_blocks(frame) if block.kind == "call"] if frame.tool_calls else []


def _names(call: Block, tool: str) -> bool:
    """Each agent prefixes the name in its own way. Code, or a tool that calls others, has it among its arguments."""
    if re.search(rf"(?<![a-z]){tool}$", call.name):
        return True
    text = tools.argument_text(call)
    return "ctxproxy" in f"{call.name} {text}" and re.search(rf"(?<![a-z]){tool}\b", text) is not None


def _holds(call: Block, values: Sequence[str]) -> bool:
    text = tools.argument_text(call)
    if re.search("ctxproxy", text) or isinstance(call.arguments, str):
        return all(value in text or value in tools.unescaped(text) for value in values)
    return all(value in tools.fields(call).values() for value in values)


def _only_conversation(app: App, workspace: str, proxy: str | None, open_steps: set[str]) -> Caller:
    """For a call that no model asked for, as when a script manages the context itself."""
    store = app.store
    own = [node for node in store.nodes.unfollowed(workspace, proxy) if node.kind == "main"] if proxy else []
    sessions = [store.sessions.get(name) for name in dict.fromkeys(node.session or "" for node in own)]
    if sessions:
        # A conversation that ended before the latest began is no rival.
        sessions = [each for each in sessions if each is sessions[0] or each.updated > sessions[0].created]
    else:
        sessions = side_by_side(store, app.presence, workspace)
    if len(sessions) > 1:
        raise CtxproxyError(f"{_UNCLEAR} Several are at work in {workspace}, and no model asked for this call.")
    steps = own_steps(store.nodes.path(sessions[0].head)) if sessions else []
    if not steps:
        raise CtxproxyError(
            f"No conversation has been recorded in {workspace}. These tools work for an agent that goes through the"
            " proxy, as with `ctxproxy run --tools -- claude`."
        )
    return Caller(sessions[0], steps[-1], steps[-1].id in open_steps)
