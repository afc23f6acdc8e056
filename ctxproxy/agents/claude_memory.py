"""What Claude Code remembers outside the messages: what it says only once, and what it would say again."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ctxproxy.agents.base import Leftovers
from ctxproxy.dialects import Block

_REMINDER = re.compile(r"<system-reminder>\n?(.*?)</system-reminder>", re.DOTALL)
_TRAILING_REMINDERS = re.compile(r"(?:\s*<system-reminder>(?:(?!</system-reminder>).)*</system-reminder>)+\s*\Z", re.S)
_STANDING = (
    "Codebase and user instructions",
    "As you answer the user's questions",
    "Attribution for git commits",
    "Instruction files were re-read",
    "Contents of ",
    "# Environment",
    "# MCP Server Instructions",
    "The following deferred tools",
    "Available agent types",
    "The following skills",
    "You are powered by",
    "Today's date",
    "The date has changed",
    "Plan mode",
    "## Exited Plan Mode",
    "## Auto Mode",
    "## Exited Auto Mode",
    "SessionStart",
)
_PASSING = (
    "Note: ",
    "<total_tokens>",
    "The task tools",
    "[SYSTEM NOTIFICATION",
    "Called the ",
    "Result of calling",
    "The user sent a new message",
    "PostToolUse",
    "PreToolUse",
    "<new-diagnostics>",
)
_SECTION = re.compile("\n\n(?=" + "|".join(map(re.escape, _STANDING + _PASSING)) + ")")

_NOTIFICATION = re.compile(
    r"(?:<system-reminder>\n)?(?:\[SYSTEM NOTIFICATION(?:(?!<task-notification>).)*)?"
    r"<task-notification>(.*?)</task-notification>(?:\s*</system-reminder>)?",
    re.DOTALL,
)
_TYPED = re.compile(
    r"^The user sent a new message while you were working:\n.*?(?=\n\nThis is how|\n?</system-reminder>|\Z)",
    re.S | re.M,
)
_TASK_LINE = re.compile(r"^#\d+\. \[\w+\] (.*)\n?", re.MULTILINE)
_ATTACHED_FILE = re.compile(
    r'<system-reminder>\n(?:Note: the file "([^"]+)" was read|Note: (\S+) was read before'
    r'|Called the Read tool with the following input: \{"file_path":"([^"]+)")'
)
_OWN_TRANSCRIPT = re.compile(r"\n\nIf you need specific details from before compaction.* transcript at: .*")
"""That file still has the dropped turns."""
_UNCHANGED = re.compile(r"(?:Wasted call — file unchanged|File unchanged since last read)[^\n]*")
_LINES_PER_READ = 2000
_LONGEST_LINE = 2000


def standing(block: Block, *, opening: bool) -> str | None:
    if block.kind == "result":
        # Older models get their reminders at the end of a tool result.
        reminders = (
            _TRAILING_REMINDERS.search(block.text[-20_000:]) if "</system-reminder>" in block.text[-40:] else None
        )
        kept = (
            [each[0] for each in _REMINDER.finditer(reminders[0]) if each[1].startswith(_STANDING)] if reminders else []
        )
        return "\n".join(kept) or None
    if block.role == "system":
        return "\n\n".join(part for part in _SECTION.split(block.text) if _stands(part, opening)) or None
    reminder = _REMINDER.match(block.text)
    return block.text if reminder and _stands(reminder[1], opening) else None


def without_reminders(result: str) -> str:
    end = result[-20_000:]
    reminders = _TRAILING_REMINDERS.search(end) if "</system-reminder>" in end[-40:] else None
    return result.removesuffix(reminders[0]) if reminders else result


def typed_within(block: Block) -> list[str]:
    if block.kind == "result" and "</system-reminder>" in block.text[-40:]:
        return _TYPED.findall(block.text)
    return _TYPED.findall(block.text) if block.role == "system" else []


def _stands(text: str, opening: bool) -> bool:
    return text.startswith(_STANDING) or (opening and not text.startswith(_PASSING))


def scrub(fresh: Sequence[Block], calls: Sequence[Block], leftovers: Leftovers) -> Iterator[tuple[Block, str]]:
    after_summary = attachment_dropped = False
    for block in fresh:
        if block.role == "assistant" or block.kind not in ("text", "result"):
            continue
        text = block.text
        after_summary = after_summary or text.startswith("This session is being continued")
        if text.startswith("This session is being continued") and leftovers.has_dropped_steps():
            text = _OWN_TRANSCRIPT.sub("", text)
        if attachment_dropped and text.startswith("<system-reminder>\nResult of calling the Read tool"):
            text = ""
        attached = _ATTACHED_FILE.match(text) if after_summary else None
        attachment_dropped = attached is not None and leftovers.only_dropped(next(filter(None, attached.groups())))
        if attachment_dropped:
            text = ""
        if block.kind == "result" and (stub := _UNCHANGED.match(text)):
            text = (_read_again(block, calls, leftovers) or stub[0]) + text[stub.end() :]
        if "<task-notification>" in text:
            text = _NOTIFICATION.sub(lambda found: "" if _is_from_dropped(found[1], leftovers) else found[0], text)
        if "existing tasks:" in text:
            text = _TASK_LINE.sub(lambda found: "" if leftovers.only_dropped(found[1]) else found[0], text)
        if text != block.text:
            yield block, text if text.strip() else ""


def _is_from_dropped(notification: str, leftovers: Leftovers) -> bool:
    return any(f"<tool-use-id>{call.id}</tool-use-id>" in notification for call in leftovers.dropped())


def _read_again(result: Block, calls: Sequence[Block], leftovers: Leftovers) -> str | None:
    """What Read would have given, had Claude Code known that the earlier result is gone."""
    call = next((each for each in calls if each.call_id == result.call_id and each.name == "Read"), None)
    if call is None or not isinstance(call.arguments, dict):
        return None
    path = Path(str(call.arguments.get("file_path")))
    if all(Path(each.target).name != path.name for each in leftovers.dropped()):
        return None
    try:
        first = max(int(call.arguments.get("offset") or 1), 1)
        count = int(call.arguments.get("limit") or _LINES_PER_READ)
        if not (path.is_absolute() and path.is_file()):
            raise FileNotFoundError(path)
        with path.open(encoding="utf-8") as file:
            lines = [line.rstrip("\n")[:_LONGEST_LINE] for line in islice(file, first - 1, first - 1 + count)]
    except (OSError, TypeError, ValueError):
        return (
            "The earlier result for this file is no longer in the conversation. Read it with another offset or limit."
        )
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first)) or "(The file is empty.)"
