"""In the turn in progress, the first call of each step needs a thought signature."""

from collections.abc import Iterator

from ctxproxy.dialects.drafts import Draft, Live, edited
from ctxproxy.dialects.gemini import content
from ctxproxy.jsonio import Json

DUMMY = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
"""`skip_thought_signature_validator` in base64, which both the Gemini API and Vertex take."""


def sign(drafts: list[Draft], live: Live) -> None:
    """Gives the dummy to each unsigned step that a cut has changed, brought in or reopened, in place.

    It stays when the turn is over, so that the prefix does not change.
    """
    ended_by = _ending_prompts(live)
    kept = {id(draft.item) for draft in drafts if _is_prompt(draft)}
    for steps, is_over in _turns(drafts):
        endings = {ended_by.get(id(draft.item)) for draft in steps}
        runs_on = not is_over or len(endings) > 1
        for draft in steps:
            ending = ended_by.get(id(draft.item))
            reopened = runs_on and ending is not None and ending not in kept
            if reopened or draft.item not in live or not draft.complete:
                _sign_first_call(draft)


def _turns(drafts: list[Draft]) -> Iterator[tuple[list[Draft], bool]]:
    steps: list[Draft] = []
    for draft in drafts:
        if draft.role == "assistant":
            steps.append(draft)
        elif _is_prompt(draft):
            yield steps, True
            steps = []
    yield steps, False


def _is_prompt(draft: Draft) -> bool:
    return draft.role == "user" and not draft.of_kind("result")


def _ending_prompts(live: Live) -> dict[int, int | None]:
    """For each of the request's items, the next prompt."""
    endings: dict[int, int | None] = {}
    prompt: int | None = None
    for item in reversed(live.items):
        endings[id(item)] = prompt
        if item.get("role") != "model" and not any(map(content.result_of, content.parts(item))):
            prompt = id(item)
    return endings


def _sign_first_call(draft: Draft) -> None:
    for index, block in enumerate(draft.blocks):
        if block.kind == "call":
            part: Json = block.part.value
            if not content.field(part, "thoughtSignature", "thought_signature"):
                key = "thought_signature" if "thought_signature" in part else "thoughtSignature"
                draft.blocks[index] = edited(block, {**part, key: DUMMY})
            return
