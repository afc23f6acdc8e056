"""Printing one step, for `show` and `play`."""

from ctxproxy.cli import output
from ctxproxy.project import Project
from ctxproxy.project.steps import PartInfo, Step
from ctxproxy.text import wording

_LINES_SHOWN = {"result": 8, "thinking": 4, "call": 8}


def print_step(project: Project, step: Step, *, full: bool) -> None:
    node, on_branch = step
    if node.kind == "unseen":
        output.quote(f"Turn {node.turn} happened before ctxproxy saw this conversation. Its prompt:\n{node.text}")
        return
    frame = project.step_info(step)
    name = f"Step {node.ref}{'' if on_branch else ' (dropped)'}" if node.kind == "main" else f"{node.kind} call"
    output.say(f"{name.capitalize()}  {node.id}  {frame['model'] or ''}", "title")
    figures = (
        f"{wording.tokens(frame['input_tokens'])} tokens in ({wording.tokens(frame['cache_read_tokens'] or 0)}"
        f" cached), {wording.tokens(frame['output_tokens'])} out"
    )
    extras = [
        f"{wording.dollars(frame['cost_usd'])} at API prices" if frame["cost_usd"] is not None else "",
        "changed by ctxproxy" if frame["spliced"] else "",
    ]
    output.say(
        ", ".join(
            filter(None, [output.ago(frame["time"]), figures if frame["input_tokens"] is not None else "", *extras])
        ),
        "quiet",
    )
    for part in frame["parts"]:
        _print_part(part, full)
    if frame["error"]:
        output.say(f"\nFailed ({frame['status'] or 'no answer'}): {frame['error']}", "warning")
    if frame["subagent_frames"]:
        output.say(f"\nSubagent calls: {', '.join(frame['subagent_frames'])}")
    if frame["no_snapshot"]:
        output.say(f"\nIt has no snapshot: {frame['no_snapshot']}", "warning")
    if frame["files"]:
        output.say("\nFiles", "heading")
        for file in frame["files"]:
            lines = "" if file["added"] is None else f"  {wording.lines_changed([file])}"
            output.quote(f"  {file['status']:<9}{wording.one_line(file['path'], 400)}{lines}", file["status"])
    output.write()


def _print_part(part: PartInfo, full: bool) -> None:
    output.say(f"\n{part['title']}", "heading")
    lines = part["text"].rstrip().split("\n")
    shown = lines if full else lines[: _LINES_SHOWN.get(part["kind"], 200)]
    for line in shown:
        output.quote(
            f"  {line if full else line[:1000]}", "quiet" if part["kind"] in ("thinking", "result") else "plain"
        )
    if len(shown) < len(lines):
        output.say(f"  … {len(lines) - len(shown)} more lines (--full)", "quiet")
