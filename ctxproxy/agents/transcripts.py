"""Summary requests that hold the history as one text, as Pi's and OpenCode's do."""

import re
from collections.abc import Callable

_CONVERSATION = re.compile(
    r"(?<=<conversation>\n).*(?=\n</conversation>)|(?<=\A# Conversation\n).*(?=\n\n# Instructions\n)", re.DOTALL
)


def with_transcript(text: str, transcript: Callable[[], str]) -> str | None:
    found = _CONVERSATION.search(text)
    if found is None:
        return None
    # The agent's earlier summary may cover dropped turns. If it does not, the transcript opens with it.
    before, after = (_without_summary(part) for part in (text[: found.start()], text[found.end() :]))
    return before + transcript() + after


def _without_summary(text: str) -> str:
    return re.sub(
        r"(<(previous|prior)-summary>\n).*(\n</\2-summary>)", r"\1(Part of the conversation.)\3", text, flags=re.DOTALL
    )
