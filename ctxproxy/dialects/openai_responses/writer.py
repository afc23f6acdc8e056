"""Neutral blocks as input items. None has an `id`, which would need the reasoning that came with it."""

from collections.abc import Sequence

from ctxproxy.dialects.messages import Block, Image
from ctxproxy.dialects.writing import PDF, Tool, Writer, argument_json, url_of
from ctxproxy.jsonio import Json


class ItemWriter(Writer):
    def said(self, texts: Sequence[str], calls: Sequence[Block]) -> list[Json]:
        content = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
        message = [{"type": "message", "role": "assistant", "content": content}] if content else []
        return message + [
            {"type": "function_call", "call_id": call.call_id, "name": call.name, "arguments": argument_json(call)}
            for call in calls
        ]

    def results(self, results: Sequence[Block]) -> list[Json]:
        return [
            {
                "type": "function_call_output",
                "call_id": each.call_id,
                "output": [_part(each.text), *map(_part, each.images)] if each.images else each.text,
            }
            for each in results
        ]

    def typed(self, parts: Sequence[str | Image]) -> list[Json]:
        return [{"type": "message", "role": "user", "content": list(map(_part, parts))}]

    def request(self, model: str, system: str, tools: Sequence[Tool]) -> tuple[str, Json]:
        declared = [
            {"type": "function", "name": t.name, "description": t.description, "parameters": t.schema, "strict": False}
            for t in tools
        ]
        return "/v1/responses", {"model": model, "instructions": system, "tools": declared, "input": [], "store": False}


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.media_type == PDF:
        return {"type": "input_file", "filename": "attachment.pdf", "file_data": url_of(part)}
    return {"type": "input_image", "image_url": url_of(part)}
