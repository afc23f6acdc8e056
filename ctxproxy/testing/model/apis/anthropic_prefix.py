"""The two things that depend on all that comes before: thinking signatures and the prompt cache."""

import re
from dataclasses import dataclass

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.anthropic_rules import THINKING, blocks, is_older, with_inner_blocks
from ctxproxy.testing.model.apis.base import Rejected, plain_text
from ctxproxy.testing.model.tokens import Prefix, PromptCache, Usage, digest

_LARGER_MINIMUM = re.compile(r"claude-(opus-4-[567]|haiku-4-5)")
_LOOKBACK = 20
_UNBOUND = digest("unbound")
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_LIFETIMES = {"5m": 300, "1h": 3600}


@dataclass
class Prompt:
    tools: list[Json]
    system: list[Json]
    messages: list[Json]

    @property
    def loaded_tools(self) -> list[Json]:
        return [tool for tool in self.tools if not tool.get("defer_loading")]

    @property
    def lasting_system(self) -> list[Json]:
        return [block for block in self.system if not block["text"].startswith("x-anthropic-billing-header:")]


def unmarked(block: Json) -> Json:
    bare = {key: value for key, value in block.items() if key != "cache_control" and value is not None}
    if block.get("type") == "tool_result":
        bare["content"] = [unmarked(inner) for inner in blocks(block.get("content"))]
    return bare


def _meaning(block: Json) -> Json:
    """Without what clients add or drop when they send a block back: defaults spelt out, who made a call."""
    bare = {key: value for key, value in unmarked(block).items() if value is not False and key != "caller"}
    if block.get("type") == "tool_use":
        bare["input"] = {
            key: value for key, value in block["input"].items() if value is not False and value is not None
        }
    return bare


def _kept_beside_summary(messages: list[Json]) -> int | None:
    """Where the answer is that Claude Code keeps, thinking and all, when it compacts.

    Its signature cannot match, and no proxy is to blame, so it is dropped instead of refused.
    """
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            return index if any(_SUMMARY_OPENING in plain_text(m["content"]) for m in messages[:index]) else None
    return None


class Signer:
    """Signs a thinking block's text, all else before it, and the thinking block before it.

    The last is kept apart because thinking may be stripped from the front of a history, but not from its middle.
    """

    def __init__(self, prompt: Prompt, model: str) -> None:
        self.dropped = 0
        self._binds = not is_older(model)
        tools = sorted(digest(unmarked(tool)) for tool in prompt.loaded_tools)
        self._prefix = digest(tools, [block["text"] for block in prompt.lasting_system])
        self._previous = ""

    def sign(self, thinking: str) -> str:
        binding = (self._prefix if self._binds else _UNBOUND) + digest(self._previous)
        return binding + digest(binding, thinking)

    def verify(self, messages: list[Json], drop_mismatches: bool) -> list[Json]:
        """Returns the messages that the model gets to see. `sign` then signs for the answer to them."""
        seen = []
        carried_over = _kept_beside_summary(messages)
        for index, message in enumerate(messages):
            kept = []
            may_drop = drop_mismatches or index == carried_over
            for position, block in enumerate(blocks(message["content"])):
                if block["type"] not in THINKING:
                    if self._binds:
                        self._prefix = digest(self._prefix, message["role"], _meaning(block))
                elif not self._accept(block, f"messages.{index}.content.{position}", may_drop):
                    continue
                kept.append(block)
            seen.append({**message, "content": kept})
        return seen

    def _accept(self, block: Json, where: str, drop_mismatches: bool) -> bool:
        signature = block.get("signature") or block.get("data", "")
        prefix, previous, seal = signature[:16], signature[16:32], signature[32:]
        invalid = f"{where}: Invalid `signature` in `thinking` block"
        if seal != digest(prefix + previous, block.get("thinking", "")):
            raise Rejected(invalid)
        if not self._binds or prefix == _UNBOUND:
            return True
        if prefix == self._prefix and (not self._previous or previous == digest(self._previous)):
            self._previous = signature
            return True
        if drop_mismatches:
            self.dropped += 1
            return False
        raise Rejected(f"{invalid}. The block is bound to a different conversation.")


def cached_usage(cache: PromptCache | None, prompt: Prompt, body: Json, model: str) -> Usage:
    """Reads from the cache and writes to it. With none, only counts."""
    parts = [("tool", tool) for tool in prompt.loaded_tools] + [("system", block) for block in prompt.lasting_system]
    first_message = len(parts)
    parts += [(message["role"], block) for message in prompt.messages for block in blocks(message["content"])]

    prefix = Prefix(digest(model))
    positions: list[list[Prefix]] = []
    markers: list[tuple[int, Prefix, Json]] = []
    previous_type = None
    for index, (role, block) in enumerate(parts):
        if index == first_message:
            thinking = {key: value for key, value in (body.get("thinking") or {}).items() if key != "block_binding"}
            prefix = Prefix(digest(prefix.digest, thinking, body.get("tool_choice")), prefix.tokens)
        prefix = prefix.plus({**_meaning(block), "role": role})
        if block.get("type") != previous_type or previous_type not in ("tool_use", "tool_result"):
            positions.append([])
        positions[-1].append(prefix)
        previous_type = block.get("type")
        holders = [block] if role == "tool" else list(with_inner_blocks([block]))
        holders += [body] if index == len(parts) - 1 else []
        markers += [(len(positions), prefix, part["cache_control"]) for part in holders if part.get("cache_control")]

    minimum = 4096 if _LARGER_MINIMUM.search(model) else 1024
    markers = [marker for marker in markers if marker[1].tokens >= minimum]
    if cache is None or not markers:
        return Usage(prefix.tokens)
    read = cache.read(
        candidate
        for end, marked, _ in markers
        for position in positions[max(0, end - _LOOKBACK) : end]
        for candidate in position
        if candidate.tokens <= marked.tokens
    )
    for _, marked, control in markers:
        cache.write(marked, _LIFETIMES[control.get("ttl", "5m")])
    hourly = max((marked.tokens for _, marked, control in markers if control.get("ttl") == "1h"), default=0)
    return Usage(prefix.tokens, read, markers[-1][1].tokens - read, max(hourly - read, 0))
