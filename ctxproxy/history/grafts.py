"""When a branch needs history that the agent no longer sends, and where the store has it."""

from collections.abc import Container

from ctxproxy.history.matching import Arrival
from ctxproxy.history.model import Graft, Node
from ctxproxy.history.moves import without_notes
from ctxproxy.history.records import Records, Tree


def graft_for(
    records: Records, arrival: Arrival, parent: str | None, held: Container[str], summary: str | None
) -> Graft | None:
    """`held` are the nodes in the agent's history, and `summary` the latest summary there."""
    tree = records.nodes
    step_id = without_notes(tree, parent)
    if step_id is None:
        return None
    step = tree.get(step_id)
    # What the agent kept beside a summary is not enough once that summary is gone.
    if step.id in held and (summary is None or step.seq >= tree.get(summary).seq):
        return step.graft
    witness = witness_of(tree, step)
    return Graft(step.id, witness.id, _signs_alike(records, arrival, witness))


def witness_of(tree: Tree, node: Node) -> Node:
    """The first call to hold all that a node owns. For a last step that is the step itself, with its answer."""
    if node.kind != "main":
        call = tree.next_call(node)
        assert call, "a turn or a summary is stored with the call that showed it"
        return call
    followers = [call for call in tree.followers(node.id) if call.kind not in ("subagent", "side")]
    shares = [sum(owner == node.id for _, owner in call.tail) for call in followers]
    return followers[shares.index(max(shares))] if any(shares) else node


def _signs_alike(records: Records, arrival: Arrival, witness: Node) -> bool:
    dialect, profile = arrival.request.dialect, arrival.profile
    if witness.chain is None and witness.client == "":
        return False  # It came from an export, and encrypted reasoning belongs to the organisation that made it.
    if not dialect.binds_thinking:
        return True
    stored, live = records.frames.whole_request(witness.id), arrival.request.body
    systems = {profile.signed_system(dialect.system_text(body)) for body in (stored, live)}
    tools = [
        {name: {**tool, "cache_control": None} for name, tool in dialect.tools(body).items()} for body in (stored, live)
    ]
    return len(systems) == 1 and tools[0] == tools[1] and stored.get("model") == live.get("model")
