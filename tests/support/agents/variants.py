"""Set-ups beside each agent's default that change what goes on the wire."""

import base64
import json
from datetime import UTC, datetime

from tests.support.agents.base import API_KEY, write_once
from tests.support.agents.claude import Claude
from tests.support.agents.codex import Codex
from tests.support.agents.gemini import Gemini
from tests.support.agents.pi import Pi


class ClaudeThreads(Claude):
    """Sends only new messages."""

    @classmethod
    def _configure(cls, home, cwd):
        return super()._configure(home, cwd) | {"CLAUDE_CODE_TETHER_LIVE": "1"}


class CodexClassic(Codex):
    """Function tools and `apply_patch` in place of code mode."""

    def _argv(self):
        return [*super()._argv(), "-c", "model=gpt-5.5"]


class CodexSignedIn(Codex):
    """A made-up ChatGPT sign-in."""

    hosts = ("chatgpt.com",)

    @classmethod
    def _configure(cls, home, cwd):
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "scripted", "chatgpt_user_id": "user"}
        identity = _unsigned_token({"email": "dev@example.com", "https://api.openai.com/auth": account})
        tokens = {"id_token": identity, "access_token": API_KEY, "refresh_token": "made-up", "account_id": "scripted"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        write_once(home / ".codex" / "auth.json", login)
        return super()._configure(home, cwd)


class GeminiSignedIn(Gemini):
    """A made-up Google sign-in, which goes through Code Assist."""

    hosts = ("cloudcode-pa.googleapis.com",)
    _auth_type = "oauth-personal"

    @classmethod
    def _configure(cls, home, cwd):
        env = super()._configure(home, cwd)
        return {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": env.pop("GEMINI_API_KEY"), **env}


class PiDeepSeek(Pi):
    """Chat Completions, with reasoning that has to be sent back."""

    hosts = ("api.deepseek.com",)
    _provider, _model, _older_model = "deepseek", "deepseek-v4-pro", "deepseek-flash"


def _unsigned_token(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "unsigned"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


VARIANTS = {
    "claude-threads": ClaudeThreads,
    "codex-classic": CodexClassic,
    "codex-signed-in": CodexSignedIn,
    "gemini-signed-in": GeminiSignedIn,
    "pi-deepseek": PiDeepSeek,
}
