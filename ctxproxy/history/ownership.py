"""Which node each block of a request belongs to."""

from collections.abc import Mapping, Sequence

from ctxproxy.history.anchors import Reading


def block_owners(reading: Reading, anchor_owners: Sequence[str], askers: Mapping[int, str], own: str) -> list[str]:
    """Spreads the owners of anchors over the blocks between them.

    `askers` names the call whose request ended after so many anchors, and `own` is the request's own node.
    """
    blocks, voices = reading.blocks, reading.voices
    owners = [own] * len(blocks)
    start, before = 0, None
    for number in range(len(reading.anchors) + 1):
        anchor = reading.anchors[number] if number < len(reading.anchors) else None
        end = anchor.index if anchor else len(blocks)
        after = anchor_owners[number] if anchor else own
        if anchor:
            owners[end] = after
        if start < end:
            follows_answer = number > 0 and reading.anchors[number - 1].kind == "said"
            precedes_answer = anchor is not None and anchor.kind == "said"
            precedes_input = anchor.kind in ("prompt", "notice", "summary") if anchor else follows_answer
            last_said = max((at for at in range(start, end) if blocks[at].role == "assistant"), default=-1)
            for at in range(start, end):
                if blocks[at].role != "assistant":
                    leads = voices[at] == "context" and precedes_input and at > last_said
                    owners[at] = after if leads or before is None else before
                elif (follows_answer and at == start) or (at > start and blocks[at - 1].role == "assistant"):
                    owners[at] = owners[at - 1]
                else:
                    # Thinking goes with the answer that it opens, even where nothing else of that arrived.
                    before = after if precedes_answer else askers.get(number, before or after)
                    owners[at] = before
        start, before = end + 1, after
    return owners
