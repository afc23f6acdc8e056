"""The last check on what reaches a terminal, for text that `output` did not print, such as the parser's errors."""

import io
import re
from typing import TextIO

from ctxproxy.text.wording import harmless

_OWN = re.compile(r"(\r|\x1b\[(?:[012]m|3[1236]m|2?K|\d{1,3}F))")
"""Our colours, and what redraws a line of progress."""


class TerminalStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write("".join(part if at % 2 else harmless(part) for at, part in enumerate(_OWN.split(text))))
        return len(text)


def guarded(stream: TextIO) -> TextIO:
    return TerminalStream(stream.buffer, stream.encoding, stream.errors, line_buffering=True)
