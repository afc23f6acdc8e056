"""What OpenAI's two APIs have in common."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from ctxproxy.dialects.drafts import Piece
from ctxproxy.dialects.messages import Block, Image, Role
from ctxproxy.dialects.shapes import as_dict, as_text, dicts
from ctxproxy.jsonio import Json

SYSTEM_ROLES = ("system", "developer")
_MEDIA = (
    *("image_url", "input_audio", "file", "video_url", "audio_url", "document_url"),
    *("input_image", "input_file", "input_video", "computer_screenshot"),
)
_PLACES = ("url", "image_url", "file_url", "file_data", "video_url", "audio_url", "document_url")

_AZURE_DEPLOYMENT = r"(?<=/openai/deployments/)[^/?]+"


def deployment(route: str) -> str | None:
    """Azure names the model in the path."""
    match = re.search(_AZURE_DEPLOYMENT, route)
    return unquote(match[0]) if match else None


def with_model(url: str, body: Json, model: str | None) -> tuple[str, Json]:
    if model is None:
        return url, body
    return re.sub(_AZURE_DEPLOYMENT, quote(model, safe=""), url), {**body, "model": model}


def invalid_request(message: str, param: str | None = None, code: str | None = None) -> Json:
    return {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def part_block(role: Role, item: Json, piece: Piece) -> Block:
    """For one part of a message's content, or for content that is a string."""
    fields = as_dict(piece.value)
    if text := as_text(fields.get("text") or fields.get("refusal") or piece.value):
        return Block(role, "text", item, piece, text)
    if images := images_in(fields):
        return Block(role, "media", item, piece, images=images)
    return Block(role, "other", item, piece, name=as_text(fields.get("type")))


def role_of(message: Json) -> Role:
    named = message.get("role")
    return "assistant" if named == "assistant" else "system" if named in SYSTEM_ROLES else "user"


def images_in(content: Any) -> tuple[Image, ...]:
    """The attachments in one content part, or in a list of them."""
    if isinstance(content, str):
        return ()
    parts = dicts(content) if isinstance(content, list) else [as_dict(content)]
    return tuple(_image(part) for part in parts if part.get("type") in _MEDIA)


def _image(part: Json) -> Image:
    # Chat Completions nests the fields under the part's type, and Responses has them in the part itself.
    fields = as_dict(part.get(part["type"])) or part
    if data := as_text(fields.get("data")):
        return Image(f"audio/{as_text(fields.get('format'))}", data)
    place = next(filter(None, (as_text(fields.get(key)) for key in _PLACES)), "")
    if place == fields.get("file_data") and not place.startswith("data:"):
        return Image(data=place)
    return replace(Image.at(place, as_text(fields.get("file_id"))), is_picture="image" in part["type"])
