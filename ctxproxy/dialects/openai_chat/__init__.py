"""OpenAI Chat Completions, and the many hosts that speak it."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from ctxproxy.dialects.base import Answer, CallRewriter, Dialect, Endpoint, Reply, Usage
from ctxproxy.dialects.failures import error_in
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.openai_chat import content
from ctxproxy.dialects.openai_common import SYSTEM_ROLES, deployment, invalid_request, with_model
from ctxproxy.dialects.shapes import as_dict, as_text, dicts, route_of, text_of
from ctxproxy.jsonio import Json


class OpenAIChat(Dialect):
    name = "openai-chat"

    def endpoint(self, method: str, path: str) -> Endpoint | None:
        route = route_of(path)
        if method == "POST" and route.endswith("/chat/completions"):
            return Endpoint("generate", deployment(route))
        return None

    def blocks(self, items: Sequence[Json]) -> list[Block]:
        return content.blocks(items)

    def starts_afresh(self, item: Json) -> bool:
        return item.get("role") not in SYSTEM_ROLES

    def join(self, body: Json, blocks: Sequence[Block], *, stored: Json | None = None) -> Json:
        from ctxproxy.dialects.openai_chat.join import join

        return join(body, blocks)

    def user_text(self, text: str) -> Block:
        return content.user_text(text)

    def with_text(self, block: Block, text: str) -> Block:
        return content.with_text(block, text)

    def fold(self, endpoint: Endpoint, status: int, content_type: str, content: bytes) -> Answer:
        from ctxproxy.dialects.openai_chat.stream import ChoiceFolder

        return ChoiceFolder(endpoint).fold(status, content)

    def usage(self, answer: Json) -> Usage:
        from ctxproxy.dialects.openai_chat.stream import ChoiceFolder

        return ChoiceFolder(Endpoint("generate")).usage(answer)

    def answer_items(self, answer: Any) -> list[Json]:
        choices = [] if error_in(answer) else dicts(as_dict(answer).get("choices"))
        return content.echoed(as_dict(choices[0].get("message"))) if choices else []

    def reply(self, endpoint: Endpoint, body: Json, text: str, *, reply_id: str, context_tokens: int) -> Reply:
        from ctxproxy.dialects.openai_chat import replies

        return replies.reply(self.model(endpoint, body) or "", body, text, reply_id, context_tokens)

    def refusal(self, endpoint: Endpoint, message: str) -> Reply:
        from ctxproxy.dialects import framing

        return framing.json_refusal(invalid_request(message))

    def call_rewriter(self, endpoint: Endpoint, body: Json, rewrite: Callable[[str], str]) -> CallRewriter:
        from ctxproxy.dialects.openai_chat.editor import ToolCallEditor
        from ctxproxy.dialects.rewriting.rewriter import FrameRewriter

        return FrameRewriter(endpoint, body, ToolCallEditor(rewrite))

    def system_text(self, body: Json) -> str:
        preamble = takewhile(lambda message: message.get("role") in SYSTEM_ROLES, dicts(body.get("messages")))
        return "\n".join(text_of(message.get("content")) for message in preamble)

    def tools(self, body: Json) -> dict[str, Json]:
        return {
            name: tool
            for tool in (*dicts(body.get("tools")), *dicts(body.get("functions")))
            if (name := as_text(content.function_of(tool).get("name") or tool.get("type")))
        }

    def standalone(self, url: str, body: Json, model: str | None) -> tuple[str, Json]:
        return with_model(url, body, model)
