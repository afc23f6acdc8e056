"""The values that an import accepts in fields that decide where a key is sent or what git is asked."""

import re
from collections.abc import Mapping

NOWHERE = "https://imported.invalid"

# Not every model host will do: anyone can rent a name under some of them.
_OWN_ENDPOINTS = re.compile(
    r"https://api\.anthropic\.com/v1/messages(\?beta=true)?"
    r"|https://api\.openai\.com/v1/(chat/completions|responses)"
    r"|https://generativelanguage\.googleapis\.com/v1(beta)?/models/[\w.-]{1,80}:(streamG|g)enerateContent(\?alt=sse)?",
    re.ASCII,
)


def url(given: str) -> str:
    return given if _OWN_ENDPOINTS.fullmatch(given) else NOWHERE


def headers(given: Mapping[str, str]) -> dict[str, str]:
    names = ("anthropic-beta", "anthropic-version")
    return {name: given[name] for name in names if re.fullmatch(r"[\w,. -]{1,2000}", given.get(name, ""), re.ASCII)}


def model(given: str | None) -> str | None:
    return given if given and re.fullmatch(r"\w[\w.:/@\[\]-]{0,199}", given, re.ASCII) else None


def git_head(commit: str | None) -> str | None:
    return f"HEAD {commit}" if commit and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit) else None


def folders(given: list[str]) -> list[str]:
    return [each for each in given if each.isprintable() and re.fullmatch(r"/[^/].{0,500}", each)]
