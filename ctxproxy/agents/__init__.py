"""One profile per agent. The generic one serves every other client."""

from pathlib import Path

from ctxproxy.agents.base import Identity, Leftovers, Model, Profile, Quote, Request, Voice
from ctxproxy.agents.claude import Claude
from ctxproxy.agents.codex import Codex
from ctxproxy.agents.gemini import Gemini
from ctxproxy.agents.opencode import OpenCode
from ctxproxy.agents.pi import Pi
from ctxproxy.agents.tools import ToolCall

__all__ = [
    "AGENTS",
    "GENERIC",
    "Identity",
    "Leftovers",
    "Model",
    "Profile",
    "Quote",
    "Request",
    "ToolCall",
    "Voice",
    "profile_for",
    "profile_named",
    "profile_of_command",
]

GENERIC = Profile()
# Pi and OpenCode come first: with a subscription they borrow headers from Claude Code or Codex.
AGENTS = {profile.name: profile for profile in (Pi(), OpenCode(), Claude(), Codex(), Gemini())}


def profile_for(request: Request) -> Profile:
    return next((profile for profile in AGENTS.values() if profile.claims(request)), GENERIC)


def profile_named(name: str) -> Profile:
    return AGENTS.get(name, GENERIC)


def profile_of_command(command: str) -> Profile:
    return profile_named(Path(command).name)
