"""Adding up the deltas of one streamed message."""

from typing import Any

from ctxproxy.dialects.folding import append_text
from ctxproxy.dialects.shapes import as_count, as_dict, as_list, as_text, dicts
from ctxproxy.jsonio import Json

# Other strings, such as the role, are repeated whole.
_GROWING = frozenset(
    (
        *("content", "refusal", "text", "arguments", "input", "transcript"),
        *("reasoning", "reasoning_content", "reasoning_text", "thinking", "summary"),
    )
)


class MessageBuilder:
    def __init__(self) -> None:
        self.message: Json = {"role": "assistant", "content": None}
        self._calls: dict[int | None, Json] = {}

    def add(self, delta: Json) -> None:
        for key, value in delta.items():
            if key == "tool_calls":
                for piece in dicts(value):
                    self.add_call(piece)
            elif key == "content" and (isinstance(value, list) or isinstance(self.message[key], list)):
                # Mistral streams thinking as parts, and then the text as strings.
                self.message[key] = _as_parts(self.message[key])
                _extend(self.message[key], _as_parts(value))
            else:
                _merge_field(self.message, key, value)

    def add_call(self, piece: Json) -> Json:
        """Gives the call that this piece belongs to."""
        call = self._call(piece)
        _merge(call, piece)
        return call

    def _call(self, piece: Json) -> Json:
        index = as_count(piece.pop("index", None))
        calls: list[Json] = self.message.setdefault("tool_calls", [])
        if index is None and piece.get("id"):
            call = next((each for each in calls if each["id"] == piece["id"]), None)
        else:
            call = self._calls.get(index)
            if call is None and calls and not (piece.get("id") or _name(piece)):
                call = calls[-1]
        if call is None or _starts_another(call, piece):
            call = {"id": "", "type": "function"}
            calls.append(call)
        self._calls[index] = call
        return call


def _starts_another(call: Json, piece: Json) -> bool:
    """Some hosts give every call the same index, or none."""
    if not (_name(piece) and _name(call)):
        return False
    if piece.get("id") and call["id"] and piece["id"] != call["id"]:
        return True
    so_far, more = (as_text(each["function"].get("arguments")) for each in (call, piece))
    return so_far.endswith("}") and more.startswith("{")


def _name(call: Json) -> str:
    return as_text(as_dict(call.get("function")).get("name"))


def _as_parts(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if as_text(content) else as_list(content)


def _merge(target: Json, delta: Json) -> None:
    for key, value in delta.items():
        _merge_field(target, key, value)


def _merge_field(target: Json, key: str, value: Any) -> None:
    if isinstance(value, str) and key in _GROWING:
        append_text(target, key, value)
    elif isinstance(value, dict) and isinstance(target.get(key), dict):
        _merge(target[key], value)
    elif isinstance(value, list) and value:
        target[key] = as_list(target.get(key))
        _extend(target[key], value)
    elif value or (value is not None and value != [] and key not in target):
        target[key] = value


def _extend(entries: list[Any], more: list[Any]) -> None:
    for entry in more:
        if entries and _continues(as_dict(entries[-1]), as_dict(entry)):
            _merge(entries[-1], entry)
        else:
            entries.append(entry)


def _continues(last: Json, entry: Json) -> bool:
    """Pieces of one text or one thought, as opposed to entries that come whole."""
    same = last.get("type") == entry.get("type") and last.get("index") == entry.get("index")
    return same and not _GROWING.isdisjoint(last) and not (last.get("signature") and not _GROWING.isdisjoint(entry))
