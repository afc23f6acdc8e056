"""Responses of our own."""

from ctxproxy.dialects import framing
from ctxproxy.dialects.exchange import Endpoint, Reply
from ctxproxy.jsonio import Json


def reply(endpoint: Endpoint, model: str, text: str, reply_id: str, context_tokens: int) -> Reply:
    if endpoint.action == "count":
        return framing.json_reply({"totalTokens": context_tokens})
    response: Json = {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": context_tokens,
            "candidatesTokenCount": 0,
            "totalTokenCount": context_tokens,
        },
        "modelVersion": model,
        "responseId": reply_id,
    }
    if endpoint.wrapped:
        response = {"response": response, "traceId": reply_id}
    if not endpoint.stream:
        return framing.json_reply(response)
    return framing.json_reply([response]) if endpoint.framing == "json-array" else framing.sse_reply([response])


def refusal(message: str) -> Reply:
    return framing.json_refusal({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}})
