"""What OpenAI's two APIs have in common."""

import re
from urllib.parse import quote, unquote

from ctxproxy.jsonio import Json

SYSTEM_ROLES = ("system", "developer")

_AZURE_DEPLOYMENT = r"(?<=/openai/deployments/)[^/?]+"


def deployment(route: str) -> str | None:
    """Azure names the model in the path."""
    match = re.search(_AZURE_DEPLOYMENT, route)
    return unquote(match[0]) if match else None


def with_model(url: str, body: Json, model: str | None) -> tuple[str, Json]:
    if model is None:
        return url, body
    return re.sub(_AZURE_DEPLOYMENT, quote(model, safe=""), url), {**body, "model": model}


def invalid_request(message: str, param: str | None = None, code: str | None = None) -> Json:
    return {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}
