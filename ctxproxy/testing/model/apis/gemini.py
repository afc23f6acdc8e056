"""Gemini's generateContent: direct, on Vertex, and in the envelope of Code Assist."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import (
    Exchange,
    Rejected,
    Reply,
    data_event,
    halves,
    json_text,
    new_id,
    plain_text,
)
from ctxproxy.testing.model.apis.gemini_rules import check_contents, check_signatures, signs_thoughts
from ctxproxy.testing.model.apis.seals import seal
from ctxproxy.testing.model.conversation import Answer, Conversation, Entry, Tool
from ctxproxy.testing.model.tokens import Usage, count_tokens, prefixes_of

_CACHE_LIFE = 1800
"""Seconds. Google documents none for its implicit cache."""

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}


class GeminiExchange(Exchange):
    api = "gemini"
    paths = re.compile(
        r"(?:/models/(?P<model>[^/:]+)|/v1internal):(?P<method>generateContent|streamGenerateContent|countTokens)$"
    )
    max_bytes = 100 * 2**20

    def read(self) -> Conversation:
        route, outer = self.paths.search(self.request.path), _camel(self.request.body)
        assert route
        self._method, self._enveloped = route["method"], not route["model"]
        self._body = body = _camel(outer["request"] if self._enveloped else outer.get("generateContentRequest", outer))
        self._model: str = route["model"] or outer.get("model") or body["model"]
        self._contents: list[Json] = [
            {"role": content.get("role") or "user", "parts": [_camel(part) for part in content.get("parts") or []]}
            for content in body.get("contents") or []
        ]
        self._config = _camel(body.get("generationConfig") or {})
        self._system = plain_text((body.get("systemInstruction") or {}).get("parts"))
        declared = [
            _camel(function)
            for tool in body.get("tools") or []
            for function in _camel(tool).get("functionDeclarations") or []
        ]
        conversation = Conversation(
            system=self._system,
            entries=[entry for content in self._contents for entry in _entries(content)],
            tools={
                tool["name"]: Tool(tool["name"], tool.get("parametersJsonSchema") or tool.get("parameters") or {})
                for tool in declared
            },
            answer_schema=self._config.get("responseJsonSchema") or self._config.get("responseSchema"),
        )
        if self._method == "countTokens":
            conversation.purpose = "probe"
        elif self._method == "generateContent" and "GeminiCLI" in self.request.headers.get("user-agent", ""):
            conversation.purpose = "aside"
        return conversation

    def check(self) -> None:
        if self._method == "countTokens":
            return
        if self._body.get("cachedContent") and (self._body.get("tools") or self._system):
            raise Rejected("CachedContent can not be used with a request that sets system_instruction or tools.")
        check_contents(self._contents)
        if signs_thoughts(self._model):
            check_signatures(self._contents)

    def reply(self, answer: Answer) -> Reply:
        prompt = [self._system, self._body.get("tools")]
        prompt += [_meaning(content["role"], part) for content in self._contents for part in content["parts"]]
        if self._method == "countTokens":
            usage = Usage(sum(map(count_tokens, prompt)))
            return Reply.whole({"totalTokens": usage.total}, usage)
        minimum = 4096 if signs_thoughts(self._model) else 2048
        usage = self.memory.cache.automatic(prefixes_of(self._model, prompt), minimum, _CACHE_LIFE)
        usage = usage.reported_as(answer.input_tokens)
        head = {"modelVersion": self._model, "responseId": new_id("")}
        figures = _figures(usage, answer)
        if self._method == "generateContent":
            return Reply.whole(self._response(head, self._parts(answer, [answer.text]), figures, last=True), usage)

        *opening, closing = self._parts(answer, halves(answer.text))
        early = {"promptTokenCount": usage.total, "totalTokenCount": usage.total}
        responses = [self._response(head, [part], early, last=False) for part in opening]
        responses.append(self._response(head, [closing], figures, last=True))
        if self.request.query.get("alt") == "sse":
            events = [data_event(response, b"\r\n") for response in responses]
            return Reply(events, "text/event-stream", held_back=1, usage=usage)
        chunks = [(b",\r\n" if index else b"[") + jsonio.dumps(response) for index, response in enumerate(responses)]
        return Reply([*chunks, b"]"], held_back=2, usage=usage)

    def _parts(self, answer: Answer, pieces: list[str]) -> list[Json]:
        texts: list[Json] = [{"text": piece} for piece in pieces if piece]
        calls: list[Json] = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in answer.calls]
        if signs_thoughts(self._model):
            (calls[0] if calls else texts[-1])["thoughtSignature"] = seal(new_id(""))
        shows_thoughts = answer.thinking and _camel(self._config.get("thinkingConfig") or {}).get("includeThoughts")
        return [*([{"text": answer.thinking, "thought": True}] if shows_thoughts else []), *texts, *calls]

    def _response(self, head: Json, parts: list[Json], figures: Json, last: bool) -> Json:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        response = {**head, "candidates": [candidate | ({"finishReason": "STOP"} if last else {})]}
        response["usageMetadata"] = figures
        return {"response": response} if self._enveloped else response

    def error(self, error: Rejected) -> Json:
        status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
        return {"error": {"code": error.status, "message": error.message, "status": status}}


def _camel(fields: Json) -> Json:
    """Google's APIs take a field's name in either spelling, and null for a field that is absent."""
    return {
        re.sub(r"_([a-z])", lambda found: found[1].upper(), name): value
        for name, value in fields.items()
        if value is not None
    }


def _entries(content: Json) -> Iterator[Entry]:
    """A streamed answer may come back in the pieces in which it was sent."""
    for is_text, parts in groupby(content["parts"], lambda part: "text" in part and not part.get("thought")):
        if is_text and content["role"] == "model":
            yield Entry("model", "".join(part["text"] for part in parts))
        else:
            yield from (_entry(content["role"], part) for part in parts)


def _entry(role: str, part: Json) -> Entry:
    if "functionResponse" in part:
        response = part["functionResponse"].get("response") or {}
        return Entry("result", "\n".join(v if isinstance(v, str) else json_text(v) for v in response.values()))
    if "functionCall" in part:
        return Entry("model", f"{part['functionCall']['name']}({json_text(part['functionCall'].get('args', {}))})")
    return Entry("model" if role == "model" else "user", part.get("text", ""))


def _meaning(role: str, part: Json) -> Any:
    """What the cache goes by: no ids and no signatures."""
    return part if "inlineData" in part else {"role": role, "text": _entry(role, part).text}


def _figures(usage: Usage, answer: Answer) -> Json:
    said = count_tokens([answer.text, *([call.name, call.arguments] for call in answer.calls)])
    thought = count_tokens(answer.thinking)
    figures = {
        "promptTokenCount": usage.total,
        "cachedContentTokenCount": usage.read,
        "candidatesTokenCount": said,
        "thoughtsTokenCount": thought,
        "totalTokenCount": usage.total + said + thought,
    }
    return {name: count for name, count in figures.items() if count}
