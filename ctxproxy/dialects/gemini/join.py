"""Turning a selection of blocks into a request that the API accepts."""

from collections.abc import Sequence

from ctxproxy.dialects.drafts import Draft, Live, edited, keeping, regroup, with_user_at_both_ends
from ctxproxy.dialects.gemini import content, envelope, signatures
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.pairing import Round, paired_rounds
from ctxproxy.jsonio import Json


def join(body: Json, blocks: Sequence[Block], *, continues: bool) -> Json:
    live = Live(envelope.contents(body) or [])
    drafts = [draft for draft in regroup(blocks) if _says_something(draft, live)]
    repaired: list[Draft] = []
    for round_ in paired_rounds(drafts, content.interrupted, continues=continues):
        if round_.answers:
            said = round_.said
            while repaired and repaired[-1].role == "assistant":
                said = [repaired.pop(), *said]
            repaired += _calls_together(said, live) + _results_together(round_, live)
        else:
            repaired += round_.said + round_.heard
    repaired = with_user_at_both_ends(repaired, live, content.user_text)
    signatures.sign(repaired, live)
    return envelope.with_contents(body, [content.wire_item(draft) for draft in repaired])


def _says_something(draft: Draft, live: Live) -> bool:
    if draft.item in live and draft.complete:
        return True
    return any(block.kind != "thinking" and block.part.value not in (None, {}, {"text": ""}) for block in draft.blocks)


def _calls_together(said: list[Draft], live: Live) -> list[Draft]:
    """A content with calls must come straight after the user's, and straight before its results."""
    if len(said) == 1 or live.as_sent(said):
        return said
    return [said[0].holding([block for draft in said for block in draft.blocks])]


def _results_together(round_: Round, live: Live) -> list[Draft]:
    """All results in one content, and nothing else in it unless the agent sent it so."""
    answering = {result: _answering(call, result) for call, result in round_.answers.items()}
    holders = [draft for draft in round_.heard if draft.blocks[0].kind == "result"]
    intact = live.as_sent(holders) or (len(holders) == 1 and holders[0].complete)
    if intact and all(result is repaired for result, repaired in answering.items()):
        return round_.heard
    rest = keeping(round_.heard, lambda block: block.kind != "result")
    return [holders[0].holding(list(answering.values())), *rest]


def _answering(call: Block, result: Block) -> Block:
    """`result` with its id spelt as the call spells it."""
    asked, given = content.call_of(call.part.value).get("id"), content.result_of(result.part.value).get("id")
    if asked and given and asked != given:
        return edited(result, content.result_with(result.part.value, id=asked))
    return result
