"""Keeping credentials off the disk. Only what is known to be harmless is stored."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

_HARMLESS_HEADERS = (
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "openai-beta",
    "openai-organization",
    "openai-project",
    "user-agent",
    "x-goog-user-project",
)
_HARMLESS_PARAMETERS = ("alt", "api-version", "beta", "starting_after", "stream")
_CREDENTIAL = re.compile("auth|key|token|secret|cookie|signature|credential", re.IGNORECASE)
_SHORTEST_SECRET = 8


def storable_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in _HARMLESS_HEADERS if name in headers}


def storable_url(url: str) -> str:
    parts = urlsplit(url)
    query = [(name, value) for name, value in parse_qsl(parts.query) if name in _HARMLESS_PARAMETERS]
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(query)).geturl()


def without_credentials(content: bytes, url: str, headers: Mapping[str, str]) -> bytes:
    """Some hosts quote the key in their errors."""
    for secret in credentials_in(url, headers):
        content = content.replace(secret.encode(errors="replace"), b"[redacted]")
    return content


def credentials_in(url: str, headers: Mapping[str, str]) -> list[str]:
    named = [*headers.items(), *parse_qsl(urlsplit(url).query)]
    values = [value.removeprefix("Bearer ") for name, value in named if _CREDENTIAL.search(name)]
    return [value for value in values if len(value) >= _SHORTEST_SECRET]
