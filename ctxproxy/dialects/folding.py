"""From the bytes of a response to an `Answer`: the part that all APIs share."""

from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxproxy.dialects import framing
from ctxproxy.dialects.exchange import Answer, Endpoint, Usage
from ctxproxy.dialects.failures import ERROR_LENGTH, error_in, message_of
from ctxproxy.dialects.shapes import as_text
from ctxproxy.jsonio import Json

_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Folder(ABC):
    """Folds one response. A subclass says how its API's events add up."""

    id_field = "id"
    model_field = "model"

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @abstractmethod
    def add(self, event: Json) -> None:
        """May raise on a malformed event, which is then skipped."""

    @abstractmethod
    def result(self) -> Json:
        """The events so far as an unstreamed body; empty if none meant anything."""

    @abstractmethod
    def finished(self, body: Json, *, streamed: bool) -> bool: ...

    @abstractmethod
    def usage(self, body: Json) -> Usage: ...

    def unwrap(self, body: Json) -> Json:
        return body

    def fold(self, status: int, content: bytes) -> Answer:
        content = content.removeprefix(BOM_UTF8)
        # The content decides, not its declared type: ChatGPT's backend declares none for a stream.
        is_json = content.lstrip()[:1] in (b"{", b"[")
        whole = framing.parse(content) if is_json else None
        if status >= 300:
            return _unfolded(whole, content, f"HTTP {status}")
        if isinstance(whole, dict) and self.endpoint.framing != "websocket":
            return self._answer(self.unwrap(whole), streamed=False)
        failure: Json = {}
        for event in self._events(content, is_json):
            if error_in(event):
                failure = event
            with suppress(*_MALFORMED):
                self.add(self.unwrap(event))
        body = self.result()
        if failure:
            body = {**body, "error": failure.get("error") or failure} if body else failure
        return self._answer(body, streamed=True) if body else _unfolded(whole, content, None)

    def _events(self, content: bytes, is_json: bool) -> Iterator[Json]:
        if is_json:
            return framing.json_events(content)
        if self.endpoint.framing == "aws" and content.startswith(b"\0"):
            return framing.aws_events(content)
        return framing.sse_events(content)

    def _answer(self, body: Json, *, streamed: bool) -> Answer:
        error = error_in(body)
        counts = self.endpoint.action == "count"
        return Answer(
            body,
            complete=not error and (counts or self.finished(body, streamed=streamed)),
            id=as_text(body.get(self.id_field)) or None,
            model=as_text(body.get(self.model_field)) or None,
            usage=Usage() if counts else self.usage(body),
            error=error,
        )


def _unfolded(parsed: Any, content: bytes, failure: str | None) -> Answer:
    text = content.decode("utf-8", "replace")
    first = parsed[0] if isinstance(parsed, list) and parsed else parsed
    error = failure and (error_in(first) or message_of(first) or text.strip()[:ERROR_LENGTH] or failure)
    return Answer(text if parsed is None else parsed, complete=False, error=error)


def append_text(target: Json, key: str, text: str) -> None:
    # With no other reference to it, the string grows in place and a long stream stays linear.
    grown, target[key] = as_text(target.get(key)), None
    grown += text
    target[key] = grown
