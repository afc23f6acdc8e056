"""Outputs that are too large, alone or together."""

from collections.abc import Iterable
from dataclasses import dataclass

from ctxproxy.context.sizes import Output

_SMALLEST_REPEAT = 200
"""Below this many tokens, equal outputs are confirmations such as "OK", and no content read again."""


@dataclass(frozen=True)
class Finding:
    outputs: list[Output]
    """Oldest first."""

    @property
    def first(self) -> Output:
        return self.outputs[0]

    @property
    def tokens(self) -> int:
        return sum(output.tokens for output in self.outputs)

    @property
    def measured(self) -> bool:
        return all(output.measured for output in self.outputs)

    @property
    def repeats(self) -> int:
        """How many outputs say what an earlier one said."""
        digests = [output.digest for output in self.outputs if output.digest]
        return len(digests) - len(set(digests))


def may_join_others(output: Output) -> bool:
    """Whether it can be part of a finding without being too large by itself."""
    return bool(output.subject) or output.kind == "image" or output.tokens >= _SMALLEST_REPEAT


def findings(outputs: Iterable[Output], threshold: int) -> list[Finding]:
    """Largest first. One finding holds the reads of a file, equal outputs, or the images of a prompt or a tool."""
    groups: dict[tuple[str, ...], list[Output]] = {}
    by_content: dict[str, tuple[str, ...]] = {}
    for output in outputs:
        group: tuple[str, ...] = ("alone", output.step, output.key)
        if output.subject:
            group = ("file", output.subject)
        elif output.kind == "image":
            group = ("images", output.tool if output.from_tool else output.step)
        if output.digest and output.tokens >= _SMALLEST_REPEAT:
            first_seen = by_content.setdefault(output.digest, group)
            group = group if output.subject else first_seen
        groups.setdefault(group, []).append(output)
    large = [finding for finding in map(Finding, groups.values()) if finding.tokens > threshold]
    return sorted(large, key=lambda finding: -finding.tokens)
