"""What the Responses API refuses."""

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import Rejected, Request
from ctxproxy.testing.model.apis.responses_items import SYSTEM_ROLES, is_call, is_output
from ctxproxy.testing.model.apis.seals import unseal


def check_parameters(request: Request) -> None:
    body = request.body
    if request.socket and body.get("type") != "response.create":
        raise Rejected(f"Unsupported event type: {body.get('type')!r}")
    if body.get("previous_response_id") and body.get("conversation"):
        raise Rejected("Mutually exclusive parameters: 'previous_response_id' and 'conversation'.")
    if "/backend-api/codex/" in request.path:
        if body.get("store"):
            raise Rejected("Store must be set to false")
        if body.get("previous_response_id") and not request.socket:
            raise Rejected("Unsupported parameter: previous_response_id")


def check_items(items: list[Json], model: str) -> None:
    seen: set[str] = set()
    for index, item in enumerate(items):
        if item["type"] == "message" and item["role"] not in ("user", "assistant", *SYSTEM_ROLES):
            raise Rejected(f"Invalid value for 'input[{index}].role': {item['role']!r}")
        if item["type"] == "message" and not isinstance(item["content"], str):
            wrong = "input_text" if item["role"] == "assistant" else "output_text"
            if any(part["type"] == wrong for part in item["content"]):
                raise Rejected(f"Invalid value for 'input[{index}].content': {wrong!r} with role {item['role']!r}")
        if len(item.get("call_id") or "") > 64:
            raise Rejected(f"Invalid 'input[{index}].call_id': string too long.")
        if item["type"] == "function_call" and not isinstance(item["arguments"], str):
            raise Rejected(f"Invalid type for 'input[{index}].arguments': expected a string.")
        if item.get("id") in seen:
            raise Rejected(f"Duplicate item found with id {item['id']}.")
        if item.get("id"):
            seen.add(item["id"])
    _check_tool_pairs(items, model)


def _check_tool_pairs(items: list[Json], model: str) -> None:
    waiting: list[str] = []
    for item in items:
        if is_call(item):
            waiting.append(item["call_id"])
        elif is_output(item):
            if item["call_id"] not in waiting:
                raise Rejected(f"No tool call found for function call output with call_id {item['call_id']}.")
            waiting.remove(item["call_id"])
        elif waiting and item.get("role") == "assistant" and "deepseek" in model:
            break
    if waiting:
        raise Rejected(f"No tool output found for function call {waiting[0]}.")


def check_reasoning(items: list[Json], followers: dict[str, str]) -> None:
    """`followers` has, for the id of each reasoning item, the id of the item that came next in its answer."""
    leaders = {follower: leader for leader, follower in followers.items()}
    ids = [None, *(item.get("id") or "" for item in items), None]
    for before, own, after in zip(ids, ids[1:-1], ids[2:], strict=False):
        if own in followers and after != followers[own]:
            raise Rejected(f"Item '{own}' of type 'reasoning' was provided without its required following item.")
        if own in leaders and before != leaders[own]:
            raise Rejected(f"Item '{own}' was provided without its required 'reasoning' item: '{leaders[own]}'.")


def check_encryption(items: list[Json], stored: dict[str, Json]) -> None:
    for item in items:
        if item["type"] not in ("reasoning", "compaction"):
            continue
        if not item.get("encrypted_content"):
            if item.get("id") not in stored:
                raise not_stored(item)
            continue
        opened = unseal(item["encrypted_content"])
        if opened is None or (item["type"] == "reasoning" and item.get("id", opened) != opened):
            message = f"The encrypted content for item {item.get('id')} could not be verified."
            raise Rejected(message, code="invalid_encrypted_content")


def not_stored(item: Json) -> Rejected:
    message = f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is set to false."
    return Rejected(message, 404)
