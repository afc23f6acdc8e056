"""Finding the error in a body or an event, in any provider's format."""

from typing import Any

from ctxproxy.dialects.shapes import as_dict, as_text

ERROR_LENGTH = 500


def error_in(body: Any) -> str | None:
    """The message, if this body or event reports an error."""
    fields = as_dict(body)
    if error := fields.get("error"):
        return message_of(error) or str(error)[:ERROR_LENGTH]
    if "error" in (fields.get("type"), fields.get("object")):
        return message_of(fields) or "error"
    return None


def message_of(error: Any) -> str:
    fields = as_dict(error)
    return as_text(error) or as_text(fields.get("message") or fields.get("Message") or fields.get("detail"))
