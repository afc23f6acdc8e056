"""The sizes of the prompts and tool outputs that a call adds: estimated from its request, measured from its usage."""

from collections.abc import Sequence

from ctxproxy.context import sizes
from ctxproxy.context.sizes import Output
from ctxproxy.dialects import Block
from ctxproxy.recording.admission import Admission
from ctxproxy.store import Store


def store_outputs(store: Store, admission: Admission) -> list[Output]:
    if admission.node.kind != "main" or not admission.additions:
        return []
    outputs = admission.additions.outputs()
    with store.transaction():
        for output in outputs:
            store.outputs.add(output)
    return outputs


def measured(store: Store, admission: Admission, outputs: Sequence[Output]) -> list[Output]:
    """The new inputs weigh the context's growth since the step before, less that step's answer.

    Empty where anything else may have changed the context's size.
    """
    additions, node, frame = admission.additions, admission.node, admission.frame
    before = store.frames.find(node.parent) if outputs and node.parent == node.sent_parent else None
    if not additions or not before or not before.context_tokens or not frame.context_tokens:
        return []
    if (before.model, before.setup) != (frame.model, frame.setup):
        return []
    if store.rules.changed_since(additions.session.id, store.nodes.get(before.id).seq):
        return []
    answer = [each.block for each in additions.fresh if each.block.role == "assistant"]
    growth = frame.context_tokens - before.context_tokens - _weight(answer, before.answer_tokens)
    return sizes.measured(list(outputs), growth, additions.estimated_input())


def _weight(answer: list[Block], reported: int | None) -> int:
    """Reported output includes reasoning, which counts only if the agent sent it back."""
    estimate = sum(map(sizes.estimate, answer))
    if reported is None:
        return estimate
    return reported if any(block.kind == "thinking" for block in answer) else min(reported, 2 * estimate)
