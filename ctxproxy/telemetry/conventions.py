"""A frame in the words of OpenTelemetry's conventions for generative AI."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from ctxproxy import jsonio
from ctxproxy.actions.app import App
from ctxproxy.actions.network import port_of
from ctxproxy.actions.sharing.masking import Masker
from ctxproxy.actions.sizes import cost_of
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.history.model import Node
from ctxproxy.jsonio import Json
from ctxproxy.store import Frame

_LONGEST_PART = 16_000
_SEARCHED = 2 * _LONGEST_PART
"""Enough to hold a secret that the cut goes through. Searching megabytes would hold up the proxy's other threads."""
_PROVIDERS_BY_HOST = {
    "bedrock": "aws.bedrock",
    "aiplatform.": "gcp.vertex_ai",
    ".openai.azure.com": "azure.ai.openai",
    ".azure.com": "azure.ai.inference",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    ".mistral.ai": "mistral_ai",
    "api.x.ai": "x_ai",
}
_PROVIDERS_BY_DIALECT = {"anthropic": "anthropic", "gemini": "gcp.gemini"}


def attributes(app: App, node: Node, frame: Frame) -> dict[str, Any]:
    """None of them quotes a prompt, a path or an error's text."""
    url = urlsplit(frame.url)
    providers = (name for part, name in _PROVIDERS_BY_HOST.items() if part in (url.hostname or ""))
    failure = str(frame.status) if (frame.status or 0) >= 400 else "incomplete"
    cost = cost_of(app, frame)
    known = {
        "gen_ai.operation.name": "generate_content" if frame.dialect == "gemini" else "chat",
        "gen_ai.provider.name": next(providers, _PROVIDERS_BY_DIALECT.get(frame.dialect, "openai")),
        "gen_ai.request.model": frame.model,
        "gen_ai.response.id": frame.response_id,
        "gen_ai.conversation.id": node.session,
        "gen_ai.agent.name": node.agent,
        "gen_ai.usage.input_tokens": frame.input_tokens,
        "gen_ai.usage.output_tokens": frame.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": frame.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": frame.cache_write_tokens,
        "server.address": url.hostname,
        "server.port": port_of(url),
        "http.response.status_code": frame.status,
        "error.type": failure if node.outcome == "failed" else None,
        "session.id": node.session,
        "ctxproxy.frame": node.id,
        "ctxproxy.kind": node.kind,
        "ctxproxy.ref": node.ref if node.kind == "main" else None,
        "ctxproxy.spliced": frame.spliced,
        "ctxproxy.tools": [call.name for call in frame.tool_calls] or None,
        "ctxproxy.cost_usd": None if cost is None else round(cost, 6),
    }
    return {name: value for name, value in known.items() if value is not None}


def wants_content(environ: Mapping[str, str]) -> bool:
    choice = environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return choice.strip().lower() in ("true", "span_only", "span_and_event")


class Content:
    """What a call added to its conversation. The whole history in every span would grow with the square."""

    def __init__(self, app: App, environ: Mapping[str, str]) -> None:
        self._app, self._masker = app, Masker(environ)

    def of(self, node: Node, frame: Frame) -> dict[str, str]:
        dialect, frames = DIALECTS[frame.dialect], self._app.store.frames
        asked = dialect.blocks(dialect.items(frames.body(frame.upstream_whole)) or [])
        start = 1 + max((at for at, block in enumerate(asked) if block.role == "assistant"), default=-1)
        answer = frames.answer_blocks(frame)
        self._masker.learn([[block.text[:_SEARCHED], block.arguments] for block in (*asked[start:], *answer)])
        reason = "error" if node.outcome == "failed" else "tool_call" if frame.tool_calls else "stop"
        sides = {
            "input": self._messages(asked[start:]),
            "output": [message | {"finish_reason": reason} for message in self._messages(answer)],
        }
        return {f"gen_ai.{side}.messages": jsonio.dumps(messages).decode() for side, messages in sides.items()}

    def _messages(self, blocks: Sequence[Block]) -> list[Json]:
        shown = [block for block in blocks if block.kind in ("text", "call", "result")]
        by_role = groupby(shown, key=lambda block: "tool" if block.kind == "result" else block.role)
        return [{"role": role, "parts": [self._part(block) for block in each]} for role, each in by_role]

    def _part(self, block: Block) -> Json:
        if block.kind == "call":
            arguments = self._masker.json(block.arguments)
            text = jsonio.decode(jsonio.dumps(arguments))
            shown = arguments if len(text) <= _LONGEST_PART else text[:_LONGEST_PART]
            return {"type": "tool_call", "id": block.call_id, "name": block.name, "arguments": shown}
        text = self._masker.text(block.text[:_SEARCHED])[:_LONGEST_PART]
        if block.kind == "result":
            return {"type": "tool_call_response", "id": block.call_id, "response": text}
        return {"type": "text", "content": text}
