"""The script, and where in it a conversation stands."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctxproxy.testing.model.conversation import Conversation, Entry
from ctxproxy.testing.model.intents import Intent

SUMMARY = re.compile(r"\[\[summary: (.*?)\]\]", re.DOTALL)

# Long text of the agent's own, in which a short scripted prompt could turn up by chance.
_BOILERPLATE = (
    "<system-reminder>",
    "<session_context>",
    "<loaded_context>",
    "<environment_context>",
    "<local-command-",
    "# AGENTS.md instructions",
    "CRITICAL: Respond with TEXT ONLY",
)
_NOT_TYPED = ("<", "[", "System: ", *_BOILERPLATE)
_TYPED_MID_TURN = re.compile(r"The user sent a new message while you were working:\n(.*?)(?:\n\nThis is how|\Z)", re.S)


@dataclass(frozen=True)
class Say:
    """One answer of the model."""

    text: str = ""
    calls: Sequence[Intent] = ()
    thinking: bool | str = True
    """Its text, or whether to think a few fixed words."""
    status: int | None = None
    """Fail with this HTTP status, and `text` as the message."""
    times: int | None = None
    """`status`, `cut` and `gate` apply only to this many attempts."""
    cut: bool = False
    """Break the connection in the middle of the answer's last block."""
    gate: threading.Event | None = None
    """Wait for this in the middle of the answer's last block."""
    input_tokens: int | None = None
    """Report this prompt size, to set off an agent's compaction."""
    texts: Sequence[str] = ()
    """In place of `text`: another of these at each attempt."""

    @property
    def faulty(self) -> bool:
        return bool(self.status or self.cut or self.gate)


class Script:
    def __init__(self) -> None:
        self._turns: dict[str, Sequence[Say]] = {}
        self._sequels: set[str] = set()
        self._attempts: Counter[tuple[str, int]] = Counter()

    def add(self, prompt: str, steps: Sequence[Say]) -> None:
        if not prompt:
            raise ValueError("a scripted prompt cannot be empty")
        # Replaced whole, since the server's thread may be reading them.
        self._turns = {**self._turns, prompt: steps}
        self._attempts = Counter({key: count for key, count in dict(self._attempts).items() if key[0] != prompt})

    def add_sequel(self, words: str, steps: Sequence[Say]) -> None:
        """Steps that follow the model's own words. A pop upsets the count of answers, but its summary stays."""
        self._sequels = self._sequels | {words}
        self.add(words, steps)

    def prompts(self, conversation: Conversation) -> list[str]:
        return [prompt for entry in conversation.entries for prompt in self._find(_user_text(entry))]

    def summary(self, conversation: Conversation) -> str:
        """Names every scripted prompt and earlier summary that the model was shown."""
        shown = [f"earlier summary ({listed})" for listed in SUMMARY.findall(conversation.text)]
        for entry in conversation.entries:
            shown += self._find(SUMMARY.sub("", entry.text) if entry.kind == "model" else _user_text(entry))
        return f"[[summary: {' | '.join(dict.fromkeys(shown)) or 'nothing scripted'}]]"

    def next_step(self, conversation: Conversation) -> Say:
        prompt, step = self._place(conversation.entries)
        steps = self._turns.get(prompt, ())
        if step >= len(steps):
            return Say(f"Done: {prompt.strip()[:80]}" if prompt else "Done.")
        say = steps[step]
        if say.texts:
            say = replace(say, text=say.texts[self._attempts[prompt, step] % len(say.texts)])
        self._attempts[prompt, step] += 1
        if say.times is not None and self._attempts[prompt, step] > say.times:
            return replace(say, status=None, cut=False, gate=None)
        return say

    def _place(self, entries: list[Entry]) -> tuple[str, int]:
        """The newest prompt, and how many answers it has had. A summary ends the search: it hides the count."""
        answers, in_answer, unscripted = 0, False, ""
        for entry in reversed(entries):
            if entry.kind == "model":
                if unscripted:
                    break
                if own := next((words for words in self._sequels if words in entry.text), None):
                    return own, answers - in_answer
                answers += not in_answer
            in_answer = entry.kind == "model"
            text = _user_text(entry)
            if found := self._find(text):
                # Plain text after a prompt is an attachment, unless that prompt failed and this is the next.
                if unscripted and any(say.faulty for say in self._turns[found[-1]][:1]):
                    break
                return found[-1], answers
            if entry.kind == "user" and SUMMARY.search(entry.text):
                break
            if not unscripted and text.strip() and not text.lstrip().startswith(_NOT_TYPED):
                unscripted = text
        return unscripted, answers

    def _find(self, text: str) -> list[str]:
        if not text or not self._turns:
            return []
        return re.findall("|".join(map(re.escape, sorted(self._turns, key=len, reverse=True))), text)


def _user_text(entry: Entry) -> str:
    """The part of an entry that a person may have typed."""
    if entry.kind == "model":
        return ""
    if typed := _TYPED_MID_TURN.findall(entry.text):
        return "\n".join(typed)
    if entry.kind != "user" or entry.text.lstrip().startswith(_BOILERPLATE):
        return ""
    return SUMMARY.sub("", entry.text)
