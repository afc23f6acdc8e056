"""One profile per agent. The generic one serves every other client."""

from pathlib import Path

from ctxproxy.agents.base import Identity, Leftovers, Model, Profile, Quote, Request, Voice
from ctxproxy.agents.plugins import OURS, our_profile, problems, profiles
from ctxproxy.agents.tools import ToolCall

__all__ = [
    "GENERIC",
    "Identity",
    "Leftovers",
    "Model",
    "Profile",
    "Quote",
    "Request",
    "ToolCall",
    "Voice",
    "problems",
    "profile_for",
    "profile_named",
    "profile_of_command",
    "profiles",
]

GENERIC = Profile()


def profile_for(request: Request) -> Profile:
    return next((profile for profile in profiles().values() if profile.claims(request)), GENERIC)


def profile_named(name: str) -> Profile:
    if name in OURS:
        return our_profile(name)
    return GENERIC if name == GENERIC.name else profiles().get(name, GENERIC)


def profile_of_command(command: str) -> Profile:
    return profile_named(Path(command).name)
