"""A finished response, told as a stream of events."""

from collections.abc import Iterator

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import halves

_CALL_STREAMS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}


def events(response: Json) -> list[Json]:
    opening: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    told = [
        {"type": "response.created", "response": opening},
        {"type": "response.in_progress", "response": opening},
        *(event for index, item in enumerate(response["output"]) for event in _item_events(index, item)),
        {"type": "response.completed", "response": response},
    ]
    return [{**event, "sequence_number": number} for number, event in enumerate(told)]


def from_last_delta(told: list[Json]) -> int:
    """How many events there are from the last piece of text on. With no text, only the last event counts."""
    return next((count for count, event in enumerate(reversed(told), 1) if "delta" in event), 1)


def _item_events(index: int, item: Json) -> Iterator[Json]:
    empty, filling = _in_pieces(item)
    yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
    yield from ({**event, "item_id": item["id"], "output_index": index} for event in filling)
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _in_pieces(item: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the events that fill them."""
    if item["type"] in _CALL_STREAMS:
        field, stream = _CALL_STREAMS[item["type"]]
        deltas = [{"type": f"{stream}.delta", "delta": half} for half in halves(item[field])]
        done = {"type": f"{stream}.done", field: item[field], "name": item["name"]}
        return {field: "", "status": "in_progress"}, [*deltas, done]
    if item["type"] == "message":
        filling = _part_events(item["content"][0], "response.content_part", "response.output_text")
        return {"content": [], "status": "in_progress"}, [{**e, "content_index": 0, "logprobs": []} for e in filling]
    if item["type"] == "reasoning":
        filling = _part_events(item["summary"][0], "response.reasoning_summary_part", "response.reasoning_summary_text")
        return {"summary": []}, [{**event, "summary_index": 0} for event in filling]
    return {}, []


def _part_events(part: Json, part_stream: str, text_stream: str) -> list[Json]:
    return [
        {"type": f"{part_stream}.added", "part": {**part, "text": ""}},
        *({"type": f"{text_stream}.delta", "delta": half} for half in halves(part["text"])),
        {"type": f"{text_stream}.done", "text": part["text"]},
        {"type": f"{part_stream}.done", "part": part},
    ]
