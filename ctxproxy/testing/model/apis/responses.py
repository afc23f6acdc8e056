"""OpenAI Responses, over HTTP and WebSocket, with an API key or a ChatGPT sign-in."""

import re
import time
from itertools import takewhile

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis import openai_common, responses_events, responses_items, responses_rules
from ctxproxy.testing.model.apis.base import Exchange, Rejected, Reply, arguments_text, named_event, new_id, plain_text
from ctxproxy.testing.model.apis.responses_items import SYSTEM_ROLES
from ctxproxy.testing.model.apis.seals import seal
from ctxproxy.testing.model.conversation import Answer, Conversation
from ctxproxy.testing.model.intents import ToolCall
from ctxproxy.testing.model.tokens import PromptCache, Usage, count_tokens


class ResponsesExchange(Exchange):
    api = "openai-responses"
    paths = re.compile(r"/responses(?:/compact|/input_tokens)?$")
    max_bytes = openai_common.MAX_BYTES

    def read(self) -> Conversation:
        body = self.request.body
        responses_rules.check_parameters(self.request)
        self._endpoint = self.request.path.rpartition("/")[2]
        self._warming = body.get("generate") is False
        self._sent = [self._resolved(item) for item in responses_items.input_items(body)]
        self._items = items = self._held_items() + self._sent
        self._triggered = bool(items) and items[-1]["type"] == "compaction_trigger"
        self._tools = responses_items.declared_tools(body, items)
        opening = list(takewhile(lambda item: item.get("role") in SYSTEM_ROLES, items))
        system = [body.get("instructions"), *(plain_text(item.get("content")) for item in opening)]
        conversation = Conversation(
            system="\n".join(filter(None, system)),
            entries=[entry for item in items[len(opening) :] for entry in responses_items.entries(item)],
            tools=self._tools,
            answer_schema=((body.get("text") or {}).get("format") or {}).get("schema"),
        )
        if self._warming or self._endpoint == "input_tokens":
            conversation.purpose = "probe"
        elif self._triggered or self._endpoint == "compact":
            conversation.purpose = "summary"
        return conversation

    def _resolved(self, item: Json) -> Json:
        if item["type"] != "item_reference":
            return item
        if item["id"] not in self.memory.stored_items:
            raise responses_rules.not_stored(item)
        return self.memory.stored_items[item["id"]]

    @property
    def _conversation_id(self) -> str | None:
        named = self.request.body.get("conversation")
        return named["id"] if isinstance(named, dict) else named

    def _held_items(self) -> list[Json]:
        histories = self.memory.histories
        previous = self.request.body.get("previous_response_id")
        if not previous:
            return list(histories.get(self._conversation_id or "", ()))
        for key in (previous, f"{self.request.socket}/{previous}"):
            if key in histories:
                return list(histories[key])
        raise Rejected(f"Previous response with id '{previous}' not found.", code="previous_response_not_found")

    def check(self) -> None:
        if not self._items and not self._warming:
            raise Rejected("Missing required parameter: 'input'.")
        responses_rules.check_items(self._items, self.request.body["model"])
        responses_rules.check_reasoning(self._items, self.memory.followers)
        responses_rules.check_encryption(self._sent, self.memory.stored_items)

    def reply(self, answer: Answer) -> Reply:
        body = self.request.body
        parts = [body.get("tools"), body.get("instructions"), *map(responses_items.meaning, self._items)]
        counting = self._endpoint == "input_tokens"
        cache = PromptCache() if counting else self.memory.cache
        usage = openai_common.cached_usage(cache, body["model"], body, parts, self._items)
        if counting:
            return Reply.whole({"object": "response.input_tokens", "input_tokens": usage.total}, usage)
        usage = usage.reported_as(answer.input_tokens)
        output = self._output(answer)
        response: Json = {"id": new_id("resp_"), "created_at": int(time.time()), "usage": _figures(usage, output)}
        if self._endpoint == "compact":
            prompts = [_kept_prompt(item) for item in self._items if item.get("role") == "user"]
            return Reply.whole({**response, "object": "response.compaction", "output": prompts + output}, usage)
        response |= {
            "object": "response",
            "status": "completed",
            "model": body["model"],
            "output": output,
            "previous_response_id": body.get("previous_response_id"),
            "parallel_tool_calls": body.get("parallel_tool_calls", True),
            "tool_choice": body.get("tool_choice", "auto"),
            "tools": body.get("tools") or [],
        }
        if answer.completes:
            self._hold(response["id"], output)
        if not (self.request.socket or body.get("stream")):
            return Reply.whole(response, usage)
        events = responses_events.events(response)
        chunks = [jsonio.dumps(event) if self.request.socket else named_event(event) for event in events]
        reply = Reply(chunks, "text/event-stream", held_back=responses_events.from_last_delta(events), usage=usage)
        reply.id, reply.stop_after = response["id"], lambda sent: self._stop(response, events[:sent])
        return reply

    def _stop(self, response: Json, sent: list[Json]) -> bytes:
        """Keeps the items that were finished. The next request may chain to them."""
        output = [event["item"] for event in sent if event["type"] == "response.output_item.done"]
        if output:
            self.memory.followers.pop(output[-1]["id"], None)
        self._hold(response["id"], output)
        stopped = {
            **response,
            "status": "incomplete",
            "incomplete_details": {"reason": "interrupted"},
            "output": output,
        }
        return jsonio.dumps({"type": "response.incomplete", "response": stopped, "sequence_number": len(sent)})

    def _output(self, answer: Answer) -> list[Json]:
        if self._warming:
            return []
        if self._triggered or self._endpoint == "compact":
            return [{"type": "compaction", "id": new_id("cmp_"), "encrypted_content": seal(answer.text)}]
        output: list[Json] = []
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            message = {"type": "message", "id": new_id("msg_"), "role": "assistant", "status": "completed"}
            output.append({**message, "content": content, "phase": "commentary" if answer.calls else "final_answer"})
        output += map(self._call, answer.calls)
        if answer.thinking:
            output.insert(0, self._reasoning(answer.thinking))
            # Codex keeps the reasoning of an answer that broke off, with nothing after it.
            if not answer.may_break_off:
                self.memory.followers[output[0]["id"]] = output[1]["id"]
        return output

    def _reasoning(self, thinking: str) -> Json:
        item: Json = {"type": "reasoning", "id": new_id("rs_"), "summary": [{"type": "summary_text", "text": thinking}]}
        if "reasoning.encrypted_content" in (self.request.body.get("include") or ()):
            item["encrypted_content"] = seal(item["id"])
        return item

    def _call(self, call: ToolCall) -> Json:
        item = {"call_id": new_id("call_"), "name": call.name, "status": "completed"}
        if (tool := self._tools.get(call.name)) and tool.namespace:
            item["namespace"] = tool.namespace
        if isinstance(call.arguments, str):
            return {"type": "custom_tool_call", "id": new_id("ctc_"), **item, "input": call.arguments}
        return {"type": "function_call", "id": new_id("fc_"), **item, "arguments": arguments_text(call)}

    def _hold(self, response_id: str, output: list[Json]) -> None:
        history = self._items + output
        if self.request.body.get("store") is not False:
            self.memory.histories[self._conversation_id or response_id] = history
            self.memory.stored_items |= {item["id"]: item for item in output}
        elif self.request.socket:
            self.memory.histories[f"{self.request.socket}/{response_id}"] = history

    def error(self, error: Rejected) -> Json:
        body = openai_common.error_body(error)
        return {"type": "error", "status": error.status, **body} if self.request.socket else body


def _kept_prompt(item: Json) -> Json:
    content = item["content"]
    parts = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
    return {"id": new_id("msg_"), "status": "completed", **item, "content": parts}


def _figures(usage: Usage, output: list[Json]) -> Json:
    sizes = [(item["type"], count_tokens(responses_items.meaning(item))) for item in output]
    written = sum(size for _, size in sizes)
    return {
        "input_tokens": usage.total,
        "input_tokens_details": {"cached_tokens": usage.read, "cache_write_tokens": usage.written},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": sum(size for kind, size in sizes if kind == "reasoning")},
        "total_tokens": usage.total + written,
    }
