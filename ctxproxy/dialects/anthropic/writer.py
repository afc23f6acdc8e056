"""Neutral blocks as messages."""

from collections.abc import Sequence

from ctxproxy.dialects.messages import Block, Image
from ctxproxy.dialects.writing import PDF, Tool, Writer, argument_object
from ctxproxy.jsonio import Json

_LARGEST_PICTURE = 5 * 1024 * 1024
"""In base64."""
_LONGEST_ANSWER = 16_000


class MessageWriter(Writer):
    def said(self, texts: Sequence[str], calls: Sequence[Block]) -> list[Json]:
        uses = [{"type": "tool_use", "id": c.call_id, "name": c.name, "input": argument_object(c)} for c in calls]
        return [{"role": "assistant", "content": [*map(_part, texts), *uses]}]

    def results(self, results: Sequence[Block]) -> list[Json]:
        return [{"role": "user", "content": list(map(_result, results))}]

    def typed(self, parts: Sequence[str | Image]) -> list[Json]:
        return [{"role": "user", "content": list(map(_part, parts))}]

    def request(self, model: str, system: str, tools: Sequence[Tool]) -> tuple[str, Json]:
        declared = [{"name": each.name, "description": each.description, "input_schema": each.schema} for each in tools]
        given = {"system": system, "tools": declared}
        body = {"model": model, "max_tokens": _LONGEST_ANSWER, "messages": [], "cache_control": {"type": "ephemeral"}}
        return "/v1/messages", body | {key: value for key, value in given.items() if value}

    def takes(self, image: Image) -> bool:
        return super().takes(image) and (image.media_type == PDF or len(image.data) <= _LARGEST_PICTURE)


def _result(result: Block) -> Json:
    content = [_part(result.text), *map(_part, result.images)] if result.images else result.text
    failure = {"is_error": True} if result.is_error else {}
    return {"type": "tool_result", "tool_use_id": result.call_id, "content": content, **failure}


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    inline = {"type": "base64", "media_type": part.media_type, "data": part.data}
    source = inline if part.data else {"type": "url", "url": part.url}
    return {"type": "document" if part.media_type == PDF else "image", "source": source}
