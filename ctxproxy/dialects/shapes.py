"""Reading JSON whose shape is not promised."""

from typing import Any

from ctxproxy.jsonio import Json, loads


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int | None:
    return value if type(value) is int else None


def dicts(value: Any) -> list[Json]:
    return [entry for entry in as_list(value) if isinstance(entry, dict)]


def item_list(value: Any) -> list[Json] | None:
    return value if isinstance(value, list) and set(map(type, value)) <= {dict} else None


def without(value: Json, *keys: str) -> Json:
    return {key: entry for key, entry in value.items() if key not in keys}


def first_count(*values: Any) -> int | None:
    return next((value for value in values if type(value) is int), None)


def total(*values: Any) -> int | None:
    """The sum of those that are counts, None if none is."""
    counts = [value for value in values if type(value) is int]
    return sum(counts) if counts else None


def text_of(content: Any) -> str:
    """The text of a string or of a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join([text for part in dicts(content) if isinstance(text := part.get("text"), str)])


def with_content_text(content: Any, text: str, text_type: str) -> str | list[Json]:
    """`content` with `text` in place of its own, and its other parts kept."""
    others = [part for part in dicts(content) if "text" not in part]
    if not others:
        return text
    return [{"type": text_type, "text": text}, *others] if text.strip() else others


def parsed_arguments(arguments: Any) -> Any:
    """A call's input, which stays a string if the model wrote something other than JSON."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return loads(arguments or "{}")
    except ValueError:
        return arguments


def route_of(path: str) -> str:
    return path.partition("#")[0].partition("?")[0].rstrip("/")


def query_of(path: str) -> list[str]:
    """The `name=value` pairs of a URL, in lower case."""
    return path.partition("#")[0].partition("?")[2].lower().split("&")
