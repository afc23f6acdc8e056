"""Reading the API's responses."""

import re
from typing import Any

from ctxproxy.dialects.billing import Billing, tier_named
from ctxproxy.dialects.exchange import Endpoint, Usage
from ctxproxy.dialects.folding import Folder, append_text
from ctxproxy.dialects.gemini import envelope
from ctxproxy.dialects.shapes import as_count, as_dict, as_text, dicts, total, without
from ctxproxy.jsonio import Json

_PATH_STEP = r"""\[(\d+)\]|\[['"](.*?)['"]\]|\.([^.\[]+)"""


class CandidateFolder(Folder):
    id_field = "responseId"
    model_field = "modelVersion"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._response: Json = {}
        self._candidates: dict[int, Json] = {}

    def unwrap(self, body: Json) -> Json:
        return envelope.response(body)

    def add(self, event: Json) -> None:
        # Vertex sends usage without counts in some chunks.
        counted = "promptTokenCount" in as_dict(event.get("usageMetadata")) or "usageMetadata" not in self._response
        self._response |= without(event, "candidates", "error", *(() if counted else ("usageMetadata",)))
        for chunk in dicts(event.get("candidates")):
            candidate = self._candidates.setdefault(
                as_count(chunk.get("index")) or 0, {"content": {"role": "model", "parts": []}}
            )
            candidate |= {key: value for key, value in chunk.items() if key != "content" and value is not None}
            for part in dicts(as_dict(chunk.get("content")).get("parts")):
                _add_part(candidate["content"]["parts"], part)

    def result(self) -> Json:
        candidates = [self._candidates[index] for index in sorted(self._candidates)]
        return {"candidates": candidates, **self._response} if candidates else self._response

    def finished(self, body: Json, *, streamed: bool) -> bool:
        candidates = dicts(body.get("candidates"))
        if not candidates:
            return bool(as_dict(body.get("promptFeedback")).get("blockReason"))
        return not streamed or candidates[0].get("finishReason") not in (None, "", "FINISH_REASON_UNSPECIFIED")

    def usage(self, body: Json) -> Usage:
        usage = as_dict(body.get("usageMetadata"))
        prompt = as_count(usage.get("promptTokenCount"))
        return Usage(
            input=prompt,
            cache_read=as_count(usage.get("cachedContentTokenCount")),
            output=total(usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount")),
            context=prompt,
            billing=Billing(tier=tier_named(usage.get("serviceTier") or usage.get("trafficType"))).or_none(),
        )


def _add_part(parts: list[Json], part: Json) -> None:
    last = parts[-1] if parts else {}
    if "functionCall" in part and as_dict(last.get("functionCall")).get("willContinue"):
        last |= without(part, "functionCall")
        _extend_call(last["functionCall"], part["functionCall"])
    elif as_dict(part.get("functionCall")).keys() & {"partialArgs", "willContinue"}:
        parts.append({**part, "functionCall": {}})
        _extend_call(parts[-1]["functionCall"], part["functionCall"])
    elif _continues_text(last, part):
        append_text(last, "text", part["text"])
        last |= without(part, "text")
    elif part not in ({}, {"text": ""}):
        parts.append(part)


def _continues_text(last: Json, part: Json) -> bool:
    return (
        isinstance(last.get("text"), str)
        and isinstance(part.get("text"), str)
        and bool(last.get("thought")) == bool(part.get("thought"))
        and not ("thoughtSignature" in last and "thoughtSignature" in part)
    )


def _extend_call(call: Json, chunk: Json) -> None:
    """Vertex can stream a call's arguments, as values with the path that each belongs at."""
    call.pop("willContinue", None)
    call |= {key: value for key, value in chunk.items() if value and key != "partialArgs"}
    for piece in dicts(chunk.get("partialArgs")):
        path = re.findall(_PATH_STEP, as_text(piece.get("jsonPath")))
        steps = [int(index) if index else quoted or key for index, quoted, key in path]
        value = next((piece[key] for key in ("stringValue", "numberValue", "boolValue") if key in piece), None)
        if value is not None or "nullValue" in piece:
            call["args"] = _with_value(call.get("args"), steps, value)


def _with_value(holder: Any, steps: list[int | str], value: Any) -> Any:
    if not steps:
        return as_text(holder) + value if isinstance(value, str) else value
    step = steps[0]
    if isinstance(step, str):
        return {**as_dict(holder), step: _with_value(as_dict(holder).get(step), steps[1:], value)}
    entries = holder if isinstance(holder, list) else []
    entries[step : step + 1] = [_with_value(entries[step] if step < len(entries) else None, steps[1:], value)]
    return entries
