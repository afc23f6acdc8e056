"""What a signed-in agent asks before its first model call."""

from ctxproxy.jsonio import Json


def login_answer(path: str) -> Json | None:
    if path.endswith("/v1internal:loadCodeAssist"):
        return {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "scripted"}
    if "/v1internal:" in path:
        return {}
    if path.endswith("/backend-api/wham/accounts/check"):
        account = {
            "id": "scripted",
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        return {"accounts": [account]}
    return None
