"""What a frame keeps of its response."""

import time
from typing import Any

from ctxproxy.agents import ToolCall
from ctxproxy.dialects import Answer, Block
from ctxproxy.store.tables.frames import usage_columns


def answer_columns(status: int | None, answer: Answer, said: list[Block], error: str | None = None) -> dict[str, Any]:
    return {
        "status": status,
        "error": None if answer.complete else answer.error or error or "The response was cut off.",
        "ended": time.time(),
        "tool_calls": [ToolCall.of(block) for block in said if block.kind == "call"],
        "has_thinking": any(block.kind == "thinking" for block in said),
        **usage_columns(answer.usage),
    }
