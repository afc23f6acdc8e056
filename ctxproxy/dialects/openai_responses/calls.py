"""The kinds of call that a client runs, and the shape of each one's output."""

from typing import Any

from ctxproxy.dialects.drafts import INTERRUPTED
from ctxproxy.dialects.shapes import as_dict, as_text, dicts, parsed_arguments, text_of, with_content_text
from ctxproxy.jsonio import Json

OUTPUT_OF = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "shell_call": "shell_call_output",
    "local_shell_call": "local_shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "computer_call": "computer_call_output",
    "tool_search_call": "tool_search_output",
}
OUTPUTS = frozenset(OUTPUT_OF.values())
INPUT_FIELDS = ("input", "action", "actions", "operation")
"""Where a call that has no `arguments` keeps its input."""

# A computer call can be answered only with a picture.
_ONE_PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def is_hosted(item: Json) -> bool:
    """Tool search and the shell can run on the server too."""
    match item.get("type"):
        case "tool_search_call" | "tool_search_output":
            return item.get("execution") != "client"
        case "shell_call":
            return as_text(as_dict(item.get("environment")).get("type")).startswith("container")
    return False


def call_id(item: Json) -> str:
    named_by_id = item.get("type") == "local_shell_call_output"
    return as_text(item.get("call_id") or (item.get("id") if named_by_id else None))


def name(call: Json) -> str:
    return as_text(call.get("name")) or as_text(call.get("type")).removesuffix("_call")


def arguments(call: Json) -> Any:
    if "arguments" in call:
        return parsed_arguments(call["arguments"])
    return next((call[key] for key in INPUT_FIELDS if call.get(key) is not None), None)


def output_text(item: Json) -> str:
    output = item.get("output")
    if item.get("type") == "shell_call_output":
        streams = (as_text(run.get(stream)) for run in dicts(output) for stream in ("stdout", "stderr"))
        return "\n".join(filter(None, streams))
    return text_of(output)


def has_failed(output: Json) -> bool:
    if output.get("type") == "shell_call_output":
        outcomes = [as_dict(run.get("outcome")) for run in dicts(output.get("output"))]
        return any(outcome.get("type") == "timeout" or outcome.get("exit_code") for outcome in outcomes)
    return output.get("status") == "failed"


def with_output_text(item: Json, text: str) -> Json:
    match item.get("type"):
        case "computer_call_output" | "tool_search_output":
            return item
        case "shell_call_output":
            runs = dicts(item.get("output")) or [{"outcome": {"type": "exit", "exit_code": 1}}]
            output = [{**run, "stdout": "" if index else text, "stderr": ""} for index, run in enumerate(runs)]
            return {**item, "output": output}
    return {**item, "output": with_content_text(item.get("output"), text, "input_text")}


def with_text_alone(item: Json, text: str) -> Json:
    if item.get("type") == "computer_call_output":
        # The API takes nothing but a screenshot here.
        return {**item, "output": {"type": "computer_screenshot", "image_url": _ONE_PIXEL}}
    return {**item, "output": text}


def interrupted_output(call: Json) -> Json:
    output = {"type": OUTPUT_OF[call["type"]], "call_id": call_id(call)}
    match call["type"]:
        case "computer_call":
            return {**output, "output": {"type": "computer_screenshot", "image_url": _ONE_PIXEL}}
        case "tool_search_call":
            return {**output, "execution": "client", "status": "completed", "tools": []}
        case "apply_patch_call":
            output["status"] = "failed"
        case "local_shell_call":
            output["id"] = output["call_id"]
    return with_output_text(output, INTERRUPTED)
