"""What of an agent's request can go to another agent: neutral blocks, with no way back to the wire."""

from collections.abc import Iterator

from ctxproxy.dialects import Block
from ctxproxy.history.anchors import Reading

_SUMMARY = "[A summary of the conversation up to here:]\n"
LOST_SUMMARY = "[The start of this conversation was compacted into a form that only its provider can read.]"


def crossing(reading: Reading, blocks: list[Block], *, with_reminders: bool = False) -> Iterator[tuple[Block, Block]]:
    """Each of the blocks that crosses, with its neutral form. They are the reading's own, and then an answer's."""
    voices = dict(zip(reading.blocks, reading.voices, strict=True))
    # Anthropic's server reads nothing in front of its own summary.
    start = max((at for at, block in enumerate(blocks) if block.kind == "summary" and block.text), default=0)
    for block in blocks[start:]:
        voice = voices.get(block)
        if block.kind == "summary" and (block.text or voice == "summary"):
            yield block, Block("user", "text", text=_SUMMARY + block.text if block.text else LOST_SUMMARY)
        elif block.kind in ("call", "result") or (block.kind == "media" and block.role == "user"):
            yield block, block.neutral()
        elif block.kind == "text":
            text = reading.profile.handed_over(block, voice) if voice and not with_reminders else block.text
            if text.strip():
                neutral = block.neutral()
                neutral.role, neutral.text = "assistant" if block.role == "assistant" else "user", text
                yield block, neutral
