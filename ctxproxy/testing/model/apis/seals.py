"""Text that only the model can have written: encrypted reasoning, compacted history, thought signatures."""

import base64

from ctxproxy import jsonio
from ctxproxy.testing.model.tokens import digest

_SEAL_LENGTH = len(digest())


def seal(text: str) -> str:
    return base64.b64encode(jsonio.encode(digest(text) + text)).decode()


def unseal(sealed: str) -> str | None:
    """None if it was changed or made up."""
    opened = from_base64(sealed)
    mark, text = opened[:_SEAL_LENGTH], opened[_SEAL_LENGTH:]
    return text if mark == digest(text) else None


def from_base64(encoded: str) -> str:
    """Takes either alphabet, since Google's SDK sends bytes back in the URL-safe one. Empty if it is neither."""
    try:
        return jsonio.decode(base64.urlsafe_b64decode(encoded))
    except ValueError:
        return ""
