"""What Chat Completions refuses, with what Mistral's and DeepSeek's models add on any host."""

import re

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import Rejected

_ROLES = ("system", "developer", "user", "assistant", "tool")


def is_mistral(model: str) -> bool:
    return bool(re.search(r"(mis|mix|codes|devs|magis|minis|pix)tral", model.lower()))


def is_deepseek(model: str) -> bool:
    return "deepseek" in model.lower()


def deepseek_thinks(model: str, body: Json) -> bool:
    by_default = "disabled" if model.endswith("deepseek-chat") else "enabled"
    return is_deepseek(model) and (body.get("thinking") or {}).get("type", by_default) == "enabled"


def check_request(body: Json, model: str) -> None:
    messages = body["messages"]
    if not messages:
        raise Rejected("Invalid 'messages': empty array.")
    if body.get("stream_options") and not body.get("stream"):
        raise Rejected("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
    for index, message in enumerate(messages):
        role = message["role"]
        if role not in _ROLES or (role in ("system", "developer") and model.startswith("o1-mini")):
            raise Rejected(f"Unsupported value: 'messages[{index}].role' does not support {role!r} with this model.")
        if role != "assistant" and message.get("content") is None:
            raise Rejected(f"Missing required parameter: 'messages[{index}].content'.")
        if message.get("tool_calls") == []:
            raise Rejected(f"Invalid 'messages[{index}].tool_calls': empty array.")
        if message.get("tool_calls") and message.get("reasoning_content") is None and deepseek_thinks(model, body):
            raise Rejected(f"Missing `reasoning_content` field in the assistant message at index {index}.")
        if (
            role == "tool"
            and isinstance(parts := message["content"], list)
            and model.startswith("gpt-")
            and any(part["type"] == "image_url" for part in parts)
        ):
            raise Rejected(f"Invalid 'messages[{index}]'. Image URLs are only allowed for messages with role 'user'.")
        for call in message.get("tool_calls") or []:
            _check_call(call, model)
    _check_tool_pairs(messages)
    if is_mistral(model):
        _check_mistral(messages)


def _check_call(call: Json, model: str) -> None:
    if not isinstance(call.get("function", {}).get("arguments", ""), str):
        raise Rejected("Invalid type for 'tool_calls.function.arguments': expected a string.")
    if model.startswith("gpt-") and len(call["id"]) > 40:
        raise Rejected("Invalid 'tool_calls.id': string too long. Expected a string with maximum length 40.")
    if is_mistral(model) and not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
        raise Rejected(f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")


def _check_tool_pairs(messages: list[Json]) -> None:
    waiting: list[str] = []
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                raise Rejected("A message with role 'tool' must be a response to a preceding message's 'tool_calls'.")
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise Rejected(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. These have none: {', '.join(waiting)}"
            )
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]


def _check_mistral(messages: list[Json]) -> None:
    previous = None
    for message in messages:
        role = message["role"]
        if (previous, role) == ("tool", "user"):
            raise Rejected("Unexpected role 'user' after role 'tool'")
        if role == "assistant" and not (message.get("content") or message.get("tool_calls")):
            raise Rejected("Assistant message must have either content or tool_calls, but not none.")
        previous = role
    if previous == "assistant" and not messages[-1].get("prefix"):
        raise Rejected("Expected last role User or Tool but got assistant")
