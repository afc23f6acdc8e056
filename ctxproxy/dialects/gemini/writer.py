"""Neutral blocks as contents. Calls get no ids, which Vertex refuses, so results pair with them by name and order."""

from collections.abc import Sequence
from urllib.parse import quote

from ctxproxy.dialects.messages import Block, Image
from ctxproxy.dialects.writing import PDF, Tool, Writer, argument_object
from ctxproxy.jsonio import Json

_TAKEN = ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif", "audio/", "video/", PDF)


class ContentWriter(Writer):
    results_hold_images = False

    def said(self, texts: Sequence[str], calls: Sequence[Block]) -> list[Json]:
        made = [{"functionCall": {"name": call.name, "args": argument_object(call)}} for call in calls]
        return [{"role": "model", "parts": [*map(_part, texts), *made]}]

    def results(self, results: Sequence[Block]) -> list[Json]:
        responses = [{"name": r.name, "response": {"error" if r.is_error else "output": r.text}} for r in results]
        return [{"role": "user", "parts": [{"functionResponse": each} for each in responses]}]

    def typed(self, parts: Sequence[str | Image]) -> list[Json]:
        return [{"role": "user", "parts": list(map(_part, parts))}]

    def request(self, model: str, system: str, tools: Sequence[Tool]) -> tuple[str, Json]:
        declared = [{"name": t.name, "description": t.description, "parametersJsonSchema": t.schema} for t in tools]
        body: Json = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        body |= {"tools": [{"functionDeclarations": declared}]} if declared else {}
        return f"/v1beta/models/{quote(model, safe='')}:generateContent", {**body, "contents": []}

    def takes(self, image: Image) -> bool:
        return bool(image.data) and image.media_type.startswith(_TAKEN)


def _part(part: str | Image) -> Json:
    return {"text": part} if isinstance(part, str) else {"inlineData": {"mimeType": part.media_type, "data": part.data}}
