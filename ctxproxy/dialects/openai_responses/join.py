"""Turning a selection of blocks into a request that the API accepts."""

from collections.abc import Sequence

from ctxproxy.dialects.drafts import CONTINUE, Draft, Live, regroup
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.openai_responses import content, outputs, reasoning
from ctxproxy.dialects.pairing import make_ids_unique
from ctxproxy.dialects.shapes import as_text
from ctxproxy.jsonio import Json


def join(body: Json, blocks: Sequence[Block]) -> Json:
    live = Live(content.items(body) or [])
    drafts = outputs.pair_hosted_calls(regroup(blocks), live)
    drafts = reasoning.keep_together(drafts, live, body)
    make_ids_unique(drafts, live, content.with_call_id)
    drafts = outputs.pair_calls(drafts, live, at_once="deepseek" in as_text(body.get("model")).lower())
    # A warm-up asks for no answer, so it may hold nothing.
    all_cut = len(drafts) < len(live.items) and all(draft.blocks[0].kind == "preamble" for draft in drafts)
    if all_cut and body.get("generate") is not False:
        drafts.append(Draft.of(content.user_text(CONTINUE)))
    items = [content.wire_item(draft) for draft in drafts]
    if not isinstance(body.get("input"), list) and items == live.items:
        return body
    return {**body, "input": items}
