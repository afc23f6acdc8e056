"""What the real agents sent is accepted. The signatures in it are another model's, so they are left out."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from ctxproxy.testing.model.apis import exchange_for
from ctxproxy.testing.model.apis.base import Request
from ctxproxy.testing.model.apis.seals import seal
from ctxproxy.testing.model.provider import Provider
from tests.support.shared import recorded, shared_path

# The lines, counted from 1, that are no step of a conversation.
SIDE_CALLS = {
    "claude-compaction": [7, 10],
    "claude-interactive": [1, 3, 6, 10, 11, 14, 17, 20, 22, 24, 26, 28, 29],
    "claude-subscription": [1, 2],
    "pi-compaction": [8, 9],
    "pi-cache-warming": [2, 3, 4],
    "opencode-compaction": [1, 8],
    "codex-http-compaction-local": [4],
    "codex-ws-rewind-then-compaction": [1, 9],
    "codex-ws-subagents": [1, 5, 12],
    "codex-ws-tui-title": [1, 3, 5, 7, 9, 10],
    "gemini-tui": [1, 4, 6, 8, 11, 13, 15, 17, 19, 21, 22, 23, 25, 27, 28],
    "gemini-side-calls": [3, 5, 7, 10],
    "gemini-image-resume": [5],
    "gemini-login": [1],
}


def resigned(value):
    if isinstance(value, list):
        return [resigned(inner) for inner in value if not (isinstance(inner, dict) and "signature" in inner)]
    if not isinstance(value, dict):
        return value
    fresh = {name: resigned(inner) for name, inner in value.items()}
    if "thoughtSignature" in fresh:
        fresh["thoughtSignature"] = seal("")
    if fresh.get("type") in ("reasoning", "compaction") and "encrypted_content" in fresh:
        fresh["encrypted_content"] = seal(fresh["id"])
    return fresh


def events(exchange):
    if isinstance(exchange["response"], list):
        return exchange["response"]
    return [json.loads(line[5:]) for line in exchange["response"].splitlines() if line.startswith("data:")]


def whole_bodies(exchanges):
    """Each request with the history that the server held for it put back in."""
    held = {}
    for exchange in exchanges:
        body = dict(exchange["request"])
        if exchange["method"] == "WS":
            body["input"] = held.get(body.pop("previous_response_id", None), []) + body["input"]
            output = [event["item"] for event in events(exchange) if event["type"] == "response.output_item.done"]
            held |= {
                event["response"]["id"]: body["input"] + output for event in events(exchange) if "response" in event
            }
        elif "thread" in body:
            body["messages"] = held.get(body.pop("thread").get("previous_message_id"), []) + body["messages"]
            if exchange["status"] == 200:
                start, *rest = events(exchange)
                held[start["message"]["id"]] = [
                    *body["messages"],
                    {"role": "assistant", "content": answer_blocks(rest)},
                ]
            body["messages"] = [unmarked(message) for message in body["messages"]]
        yield body


def answer_blocks(stream):
    blocks = [event["content_block"] for event in stream if "content_block" in event]
    return [{"type": "text", "text": "An answer."}, *(block for block in blocks if block["type"] == "tool_use")]


def unmarked(message):
    """Markers of a thread's earlier calls would add up to more than four."""
    if isinstance(message["content"], str):
        return message
    return {**message, "content": [{**block, "cache_control": None} for block in message["content"]]}


def play(name):
    provider, exchanges = Provider(None), recorded(f"traffic/{name}")
    for exchange, body in zip(exchanges, whole_bodies(exchanges), strict=True):
        url = urlsplit(exchange["url"])
        headers = {header.lower(): value for header, value in exchange["headers"].items()}
        headers.pop("content-encoding", None)
        socket = "socket" if exchange["method"] == "WS" else None
        request = Request(url.path, dict(parse_qsl(url.query)), headers, json.dumps(resigned(body)).encode(), socket)
        provider.handle(exchange_for(url.path), request)
    return provider.calls


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "pi"])
def test_every_request_is_accepted(agent):
    names = [path.name.removesuffix(".jsonl.gz") for path in shared_path("traffic").glob(f"{agent}-*.jsonl.gz")]
    assert names
    calls = {(name, line): call for name in names for line, call in enumerate(play(name), 1)}
    assert {place: call.rejection for place, call in calls.items() if call.rejection} == {}


@pytest.mark.parametrize("name", SIDE_CALLS)
def test_side_calls_are_told_from_steps(name):
    assert [line for line, call in enumerate(play(name), 1) if call.side] == SIDE_CALLS[name]
