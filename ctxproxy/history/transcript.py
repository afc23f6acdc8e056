"""A conversation as one text, for a model to summarise."""

from collections.abc import Sequence

from ctxproxy import jsonio
from ctxproxy.dialects import Block

_LONGEST_RESULT = 2000


def transcript(blocks: Sequence[Block]) -> str:
    return "\n\n".join(line for block in blocks if (line := _line(block))) or "(Nothing has been said yet.)"


def _line(block: Block) -> str | None:
    if block.kind == "call":
        return f"[Assistant tool call]: {block.name}({jsonio.decode(jsonio.dumps(block.arguments))})"
    if block.kind == "result":
        cut = len(block.text) - _LONGEST_RESULT
        return f"[Tool result]: {block.text[:_LONGEST_RESULT]}" + (f"\n[{cut} more characters]" if cut > 0 else "")
    if block.kind == "text" and block.role != "system":
        return f"[{block.role.capitalize()}]: {block.text}"
    return None
