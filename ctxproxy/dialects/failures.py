"""Finding the error in a body or an event, in any provider's format."""

from typing import Any

from ctxproxy.dialects.shapes import as_dict, as_text

ERROR_LENGTH = 500

_MESSAGE_FIELDS = ("message", "Message", "detail", "msg", "errors")


def error_in(body: Any) -> str | None:
    """The message, if this body or event reports an error."""
    fields = as_dict(body)
    if fields.get("type") == "response.interrupt.failed":
        # The client asked too late, and the response itself is unharmed.
        return None
    if error := fields.get("error"):
        return message_of(error) or str(error)[:ERROR_LENGTH]
    if "error" in (fields.get("type"), fields.get("object")):
        return message_of(fields) or "error"
    return None


def message_of(error: Any) -> str:
    """Validation errors come nested, and in lists."""
    while isinstance(error, dict | list) and error:
        error = error[0] if isinstance(error, list) else next(filter(None, map(error.get, _MESSAGE_FIELDS)), None)
    return as_text(error)
