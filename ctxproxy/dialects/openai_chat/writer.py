"""Neutral blocks as messages."""

from collections.abc import Sequence

from ctxproxy.dialects.messages import Block, Image
from ctxproxy.dialects.writing import PDF, Tool, Writer, argument_json, url_of
from ctxproxy.jsonio import Json


class ChatWriter(Writer):
    results_hold_images = False

    def said(self, texts: Sequence[str], calls: Sequence[Block]) -> list[Json]:
        made = [
            {"id": call.call_id, "type": "function", "function": {"name": call.name, "arguments": argument_json(call)}}
            for call in calls
        ]
        return [{"role": "assistant", "content": "\n\n".join(texts) or None, **({"tool_calls": made} if made else {})}]

    def results(self, results: Sequence[Block]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": each.call_id, "content": each.text} for each in results]

    def typed(self, parts: Sequence[str | Image]) -> list[Json]:
        # Some hosts take a list only for a model that can see.
        if all(isinstance(part, str) for part in parts):
            return [{"role": "user", "content": part} for part in parts]
        return [{"role": "user", "content": list(map(_part, parts))}]

    def request(self, model: str, system: str, tools: Sequence[Tool]) -> tuple[str, Json]:
        functions = [{"name": each.name, "description": each.description, "parameters": each.schema} for each in tools]
        declared = {"tools": [{"type": "function", "function": each} for each in functions]} if tools else {}
        messages = [{"role": "system", "content": system}] if system else []
        return "/v1/chat/completions", {"model": model, "messages": messages, **declared}


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media_type == PDF:
        return {"type": "file", "file": {"filename": "attachment.pdf", "file_data": url_of(part)}}
    return {"type": "image_url", "image_url": {"url": url_of(part)}}
