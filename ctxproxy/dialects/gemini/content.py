"""Contents to blocks, and back."""

from collections.abc import Sequence
from typing import Any

from ctxproxy.dialects.drafts import INTERRUPTED, Draft, Piece, as_text_alone, edited
from ctxproxy.dialects.messages import Block, Image, Role
from ctxproxy.dialects.shapes import as_dict, as_list, as_text, without
from ctxproxy.jsonio import Json, decode, dumps

_MEDIA = frozenset(("inlineData", "inline_data", "fileData", "file_data"))
_NOT_CONTENT = ("text", "thought", "thoughtSignature", "thought_signature")


def field(holder: Json, camel: str, snake: str) -> Any:
    """The API reads both spellings, and its own SDK sends both."""
    return holder.get(camel) or holder.get(snake)


def parts(item: Json) -> list[Any]:
    given = item.get("parts")
    return [given] if isinstance(given, dict) else as_list(given)


def call_of(part: Any) -> Json:
    return as_dict(field(as_dict(part), "functionCall", "function_call"))


def result_of(part: Any) -> Json:
    return as_dict(field(as_dict(part), "functionResponse", "function_response"))


def blocks(items: Sequence[Json]) -> list[Block]:
    found: list[Block] = []
    for item in items:
        role: Role = "assistant" if item.get("role") in ("model", "assistant", "MODEL") else "user"
        values = parts(item) or [None]
        for index, part in enumerate(values):
            found.append(_block(role, item, Piece(part, index, len(values))))
    return found


def _block(role: Role, item: Json, piece: Piece) -> Block:
    part = as_dict(piece.value)
    text = as_text(part.get("text"))
    if not text and (call := call_of(part)):
        return Block(role, "call", item, piece, "", *_id_and_name(call), call.get("args") or {})
    if not text and (result := result_of(part)):
        response = result.get("response")
        block = Block(role, "result", item, piece, _result_text(response), *_id_and_name(result))
        block.images, block.is_error = _images(parts(result)), bool(as_dict(response).get("error"))
        return block
    if part.get("thought"):
        return Block(role, "thinking", item, piece, text)
    if text:
        return Block(role, "text", item, piece, text)
    if _MEDIA.isdisjoint(part):
        return Block(role, "other", item, piece, name=next((key for key in part if key not in _NOT_CONTENT), ""))
    return Block(role, "media", item, piece, images=(_image(part),))


def _images(given: list[Any]) -> tuple[Image, ...]:
    return tuple(_image(part) for part in given if not _MEDIA.isdisjoint(as_dict(part))) if given else ()


def _image(part: Json) -> Image:
    source = as_dict(field(part, "inlineData", "inline_data") or field(part, "fileData", "file_data"))
    # Google's Python SDK writes the URL-safe alphabet.
    data = as_text(source.get("data")).replace("-", "+").replace("_", "/")
    return Image(as_text(field(source, "mimeType", "mime_type")), data, as_text(field(source, "fileUri", "file_uri")))


def _id_and_name(function: Json) -> tuple[str, str]:
    name = as_text(function.get("name"))
    # Gemini CLI's side calls put the tool's name in front of the id.
    return as_text(function.get("id")).removeprefix(f"{name}__"), name


def _text_key(response: Any) -> str | None:
    """The key of a result that is a single text."""
    fields = as_dict(response)
    key = next(iter(fields), None)
    return key if key is not None and len(fields) == 1 and isinstance(fields[key], str) else None


def _result_text(response: Any) -> str:
    key = _text_key(response)
    if key is not None:
        return as_text(response[key])
    return as_text(response) or (decode(dumps(response)) if response else "")


def wire_item(draft: Draft) -> Json:
    if draft.untouched:
        return draft.item
    return {**draft.item, "parts": [block.part.value for block in draft.blocks]}


def user_text(text: str) -> Block:
    return _user_block({"text": text})


def interrupted(call: Block) -> Block:
    asked = call_of(call.part.value)
    names = {key: asked[key] for key in ("id", "name") if key in asked}
    return _user_block({"functionResponse": {**names, "response": {"error": INTERRUPTED}}})


def _user_block(part: Json) -> Block:
    return _block("user", {"role": "user", "parts": [part]}, Piece(part, ours=True))


def with_text(block: Block, text: str) -> Block:
    if block.kind != "result":
        return edited(block, {**as_dict(block.part.value), "text": text}, text=text)
    key = _text_key(result_of(block.part.value).get("response")) or "output"
    return edited(block, result_with(block.part.value, response={key: text}), text=text)


def without_media(block: Block, text: str) -> Block:
    if block.kind != "result":
        return as_text_alone(block, {"text": text}, text)
    part = with_text(block, text).part.value
    result = result_of(part)
    return as_text_alone(block, {k: without(v, "parts") if v is result else v for k, v in part.items()}, text)


def result_with(part: Json, **changes: Any) -> Json:
    key = "functionResponse" if part.get("functionResponse") else "function_response"
    return {**part, key: {**part[key], **changes}}
