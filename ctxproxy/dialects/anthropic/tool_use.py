"""The rules on tools beyond pairing: server-side calls, references to deferred tools, unique ids."""

from ctxproxy.dialects.anthropic import content
from ctxproxy.dialects.anthropic.content import is_reference, wire
from ctxproxy.dialects.drafts import Draft, Live, edited, keeping
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.shapes import as_dict, as_text, dicts, without
from ctxproxy.jsonio import Json


def pair_server_calls(drafts: list[Draft], live: Live, *, continues: bool) -> list[Draft]:
    """Drops a server tool's result that has no call, and a call that can no longer get its result."""
    open_calls: dict[str, tuple[Block, int]] = {}
    dropped: set[Block] = set()
    for position, draft in enumerate(drafts):
        for block in draft.of_kind("other") if draft.role == "assistant" else ():
            part = wire(block)
            if as_text(part.get("type")).endswith("_tool_use"):
                # A step brought in from the store may be in the conversation again.
                if earlier := open_calls.get(as_text(part.get("id"))):
                    dropped.add(earlier[0])
                open_calls[as_text(part.get("id"))] = block, position
            elif "tool_use_id" in part and not open_calls.pop(as_text(part["tool_use_id"]), None) and not continues:
                dropped.add(block)
    dropped.update(call for call, position in open_calls.values() if not _still_running(drafts, position, live))
    if not dropped:
        return drafts
    gone = [wire(block).get("id") for block in dropped]
    return [
        draft.holding([_called_directly(block, gone) for block in draft.blocks])
        for draft in keeping(drafts, lambda block: block not in dropped)
    ]


def _still_running(drafts: list[Draft], position: int, live: Live) -> bool:
    """Nothing follows that draft but the results of calls that stay, and the calls that the server's own code makes."""
    if drafts[-1].role == "assistant" and not live.ends_with(drafts[-1].item):
        return False
    calls = {block.call_id for draft in drafts for block in draft.of_kind("call")}
    later = [block for draft in drafts[position + 1 :] for block in draft.blocks]
    return all(
        (block.kind == "result" and block.call_id in calls) or _caller(block) or not wire(block) for block in later
    )


def _caller(block: Block) -> str:
    return as_text(as_dict(wire(block).get("caller")).get("tool_id"))


def _called_directly(block: Block, gone: list[object]) -> Block:
    return edited(block, without(wire(block), "caller")) if _caller(block) and _caller(block) in gone else block


def resolve_references(drafts: list[Draft], live: Live, body: Json, stored: Json) -> tuple[list[Draft], list[Json]]:
    """Finds the definitions that stored blocks refer to and `body` lacks. A reference to none at all is removed."""
    defined, available = content.tools(body), content.tools(stored)
    needed: dict[str, Json] = {}

    def resolves(reference: Json) -> bool:
        name = as_text(reference.get("tool_name") or reference.get("name"))
        if name not in defined and name in available:
            needed[name] = without(available[name], "cache_control")
        return name in defined or name in available

    def resolved(block: Block) -> Block | None:
        part = wire(block)
        inner = part.get("content")
        if is_reference(part.get("tool")):
            return block if resolves(part["tool"]) else None
        found = as_dict(inner).get("tool_references")
        entries = dicts(inner if found is None else found)
        kept = [entry for entry in entries if not is_reference(entry) or resolves(entry)]
        if len(kept) == len(entries):
            return block
        if found is not None:
            return edited(block, {**part, "content": {**as_dict(inner), "tool_references": kept}})
        return edited(block, {**part, "content": kept or "That tool is no longer available."})

    for draft in drafts:
        if draft.item not in live:
            draft.blocks = [kept for block in draft.blocks if (kept := resolved(block))]
    return [draft for draft in drafts if draft.blocks], list(needed.values())


def with_call_id(block: Block, call_id: str) -> Block:
    key = "id" if block.kind == "call" else "tool_use_id"
    return edited(block, {**wire(block), key: call_id}, call_id=call_id)
