"""Responses of our own."""

import time
from dataclasses import replace

from ctxproxy.dialects import framing
from ctxproxy.dialects.exchange import Endpoint, Reply
from ctxproxy.dialects.openai_common import invalid_request
from ctxproxy.dialects.shapes import as_text
from ctxproxy.jsonio import Json, dumps


def reply(endpoint: Endpoint, body: Json, text: str, *, reply_id: str, context_tokens: int) -> Reply:
    if endpoint.action == "count":
        return framing.json_reply({"object": "response.input_tokens", "input_tokens": context_tokens})
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    message = {
        "id": f"msg_{reply_id}",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    response = {
        "id": f"resp_{reply_id}",
        "object": "response.compaction" if endpoint.action == "compact" else "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": endpoint.model or as_text(body.get("model")),
        "output": [] if body.get("generate") is False else [message],
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": context_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": context_tokens,
        },
    }
    if not endpoint.streams(body):
        return framing.json_reply(response)
    events = [{**event, "sequence_number": number} for number, event in enumerate(_events(response))]
    if endpoint.framing == "websocket":
        messages = tuple(map(dumps, events))
        return Reply(200, {"content-type": "application/x-ndjson"}, b"\n".join(messages), messages)
    return framing.sse_reply(events)


def _events(response: Json) -> list[Json]:
    started: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    return [
        {"type": "response.created", "response": started},
        {"type": "response.in_progress", "response": started},
        *(event for message in response["output"] for event in _message_events(message)),
        {"type": "response.completed", "response": response},
    ]


def _message_events(message: Json) -> list[Json]:
    [part] = message["content"]
    place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    empty = {**message, "status": "in_progress", "content": []}
    return [
        {"type": "response.output_item.added", "output_index": 0, "item": empty},
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
        {"type": "response.output_text.delta", **place, "delta": part["text"], "logprobs": []},
        {"type": "response.output_text.done", **place, "text": part["text"], "logprobs": []},
        {"type": "response.content_part.done", **place, "part": part},
        {"type": "response.output_item.done", "output_index": 0, "item": message},
    ]


def refusal(endpoint: Endpoint, message: str) -> Reply:
    return _failure(endpoint, invalid_request(message))


def previous_not_found(endpoint: Endpoint) -> Reply:
    message = "The previous response was not found. Send the whole conversation."
    return _failure(endpoint, invalid_request(message, "previous_response_id", "previous_response_not_found"))


def _failure(endpoint: Endpoint, error: Json) -> Reply:
    if endpoint.framing != "websocket":
        return framing.json_refusal(error)
    event = dumps({"type": "error", "status": 400, **error})
    return replace(framing.json_refusal(error), messages=(event,))
