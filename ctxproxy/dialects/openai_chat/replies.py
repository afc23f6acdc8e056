"""Responses of our own."""

import time

from ctxproxy.dialects import framing
from ctxproxy.dialects.exchange import Reply
from ctxproxy.dialects.shapes import as_dict
from ctxproxy.jsonio import Json


def reply(model: str, body: Json, text: str, reply_id: str, context_tokens: int) -> Reply:
    head = {"id": f"chatcmpl-{reply_id}", "created": int(time.time()), "model": model}
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": context_tokens, "completion_tokens": 0, "total_tokens": context_tokens}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return framing.json_reply({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    # A client that did not ask for usage may not expect a chunk without choices.
    if as_dict(body.get("stream_options")).get("include_usage"):
        chunks.append({"choices": []})
    chunks[-1]["usage"] = usage
    return framing.sse_reply(
        [*({**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks), framing.DONE]
    )
