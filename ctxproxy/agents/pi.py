"""Pi."""

import re
from collections.abc import Callable, Sequence

from ctxproxy.agents import transcripts
from ctxproxy.agents.base import Identity, Profile, Request, Voice
from ctxproxy.dialects import Block

_SUMMARISER = "You are a context summarization assistant"
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Pi(Profile):
    name = "pi"
    title = "Pi"
    compacts_whole_history = False

    def claims(self, request: Request) -> bool:
        return request.user_agent.startswith(("pi/", "pi (")) or "operating inside pi," in request.system[:400]

    def identify(self, request: Request) -> Identity:
        if _SUMMARISER in request.system[:400]:
            return Identity("compaction")
        warms_cache = any(request.body.get(limit) == 1 for limit in _OUTPUT_LIMITS)
        return Identity("side") if warms_cache else super().identify(request)

    def folder(self, request: Request) -> str | None:
        found = re.search(r"(?:<cwd>\n|Current working directory: )(/.*)", request.system)
        return found[1] if found else None

    def voice(self, block: Block, previous: Block | None, previous_voice: Voice | None) -> Voice:
        return "trailer" if block.role == "system" else super().voice(block, previous, previous_voice)

    def text_voice(self, text: str) -> Voice:
        if text.startswith("The conversation history before this point was compacted"):
            return "summary"
        is_context = text.startswith(("Ran `", "The following is a summary of a branch"))
        return "context" if is_context else "prompt"

    def was_interrupted(self, result: Block) -> bool:
        return bool(re.search("aborted|No result provided", result.text[-100:]))

    def standing(self, block: Block, *, opening: bool) -> str | None:
        # The empty system message behind each input repeats the effort. Others announce a change.
        is_repeated = not block.text and "output_config" in block.item
        return block.text if block.role == "system" and not is_repeated else None

    def with_transcript(self, text: str, transcript: Callable[[], str]) -> str | None:
        return transcripts.with_transcript(text, transcript)

    def resume_arguments(self, conversation: str | None) -> list[str]:
        return ["--continue"]

    def headless_arguments(self, prompt: str, extra: Sequence[str]) -> list[str]:
        return [*extra, "-p", prompt]
