"""OpenAI Chat Completions, and the hosts that copy it."""

import re
import secrets
import time
from collections.abc import Iterator
from itertools import takewhile

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis import openai_common
from ctxproxy.testing.model.apis.base import (
    Exchange,
    Rejected,
    Reply,
    arguments_text,
    data_event,
    halves,
    new_id,
    plain_text,
)
from ctxproxy.testing.model.apis.chat_rules import check_request, deepseek_thinks, is_deepseek, is_mistral
from ctxproxy.testing.model.conversation import Answer, Conversation, Entry, Tool
from ctxproxy.testing.model.tokens import Usage, count_tokens

_SYSTEM_ROLES = ("system", "developer")


class ChatExchange(Exchange):
    api = "openai-chat"
    paths = re.compile(r"(?:/deployments/(?P<azure>[^/]+))?/chat/completions$")
    max_bytes = openai_common.MAX_BYTES

    def read(self) -> Conversation:
        body, route = self.request.body, self.paths.search(self.request.path)
        assert route
        self._model: str = route["azure"] or body["model"]
        opening = list(takewhile(lambda message: message["role"] in _SYSTEM_ROLES, body["messages"]))
        functions = [tool["function"] for tool in body.get("tools") or [] if "function" in tool]
        return Conversation(
            system="\n".join(plain_text(message["content"]) for message in opening),
            entries=[entry for message in body["messages"][len(opening) :] for entry in _entries(message)],
            tools={tool["name"]: Tool(tool["name"], tool.get("parameters") or {}) for tool in functions},
            answer_schema=((body.get("response_format") or {}).get("json_schema") or {}).get("schema"),
            purpose="probe" if 1 in (body.get("max_tokens"), body.get("max_completion_tokens")) else None,
        )

    def check(self) -> None:
        check_request(self.request.body, self._model)

    def reply(self, answer: Answer) -> Reply:
        body = self.request.body
        parts = [body.get("tools"), *map(_meaning, body["messages"])]
        usage = openai_common.cached_usage(self.memory.cache, self._model, body, parts, body["messages"])
        usage = usage.reported_as(answer.input_tokens)
        message = self._message(answer)
        figures = self._figures(usage, message)
        reason = "tool_calls" if answer.calls else "stop"
        head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": self._model}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            return Reply.whole({**head, "object": "chat.completion", "choices": [choice], "usage": figures}, usage)

        opening = [_chunk(delta) for delta in _deltas(message)]
        closing = [_chunk({}, reason)]
        if is_mistral(self._model) or is_deepseek(self._model):
            closing[0]["usage"] = figures
        elif (body.get("stream_options") or {}).get("include_usage"):
            closing.append({"choices": [], "usage": figures})
        events = [data_event({**head, "object": "chat.completion.chunk", **chunk}) for chunk in opening + closing]
        return Reply([*events, b"data: [DONE]\n\n"], "text/event-stream", held_back=len(closing) + 2, usage=usage)

    def _message(self, answer: Answer) -> Json:
        message: Json = {"role": "assistant", "content": answer.text or None}
        if deepseek_thinks(self._model, self.request.body):
            message["reasoning_content"] = answer.thinking
        if answer.calls:
            message["tool_calls"] = [
                {
                    "id": secrets.token_hex(5)[:9] if is_mistral(self._model) else new_id("call_"),
                    "type": "function",
                    "function": {"name": call.name, "arguments": arguments_text(call)},
                }
                for call in answer.calls
            ]
        return message

    def _figures(self, usage: Usage, message: Json) -> Json:
        output = count_tokens(message)
        figures: Json = {
            "prompt_tokens": usage.total,
            "completion_tokens": output,
            "total_tokens": usage.total + output,
            "prompt_tokens_details": {"cached_tokens": usage.read, "cache_write_tokens": usage.written},
            "completion_tokens_details": {"reasoning_tokens": count_tokens(message.get("reasoning_content"))},
        }
        if is_deepseek(self._model):
            figures |= {"prompt_cache_hit_tokens": usage.read, "prompt_cache_miss_tokens": usage.total - usage.read}
        return figures

    def error(self, error: Rejected) -> Json:
        body = openai_common.error_body(error)
        return {"object": "error", **body["error"]} if is_mistral(str(self.request.body.get("model"))) else body


def _entries(message: Json) -> Iterator[Entry]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        yield Entry("result", plain_text(content))
    elif role == "user":
        yield from (Entry("user", part) for part in openai_common.content_parts(content) if isinstance(part, str))
    elif role == "assistant":
        yield Entry("model", "\n".join(filter(None, (message.get("reasoning_content"), plain_text(content)))))
        for call in message.get("tool_calls") or []:
            yield Entry("model", f"{call['function']['name']}({call['function']['arguments']})")
    else:
        yield Entry("system", plain_text(content))


def _meaning(message: Json) -> Json:
    return {
        "role": message["role"],
        "content": openai_common.content_parts(message.get("content")),
        "calls": [
            [call["function"]["name"], call["function"]["arguments"]] for call in message.get("tool_calls") or []
        ],
    }


def _chunk(delta: Json, finish_reason: str | None = None) -> Json:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    for field in ("reasoning_content", "content"):
        if message.get(field):
            yield from ({field: half} for half in halves(message[field]))
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
        for half in halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}
