"""Finding where a JSON object ends, in text that arrives in pieces."""

import re

_SIGNIFICANT = re.compile(rb'[{}"\\]')


class Nesting:
    def __init__(self) -> None:
        self._depth = 0
        self._in_string = False
        self._escaped = False

    def end_in(self, piece: bytes, start: int = 0) -> int | None:
        """The position after the brace that closes the outermost object, if this piece holds it."""
        if start >= len(piece):
            return None
        position, self._escaped = start + self._escaped, False
        while found := _SIGNIFICANT.search(piece, position):
            position = found.end()
            if found[0] == b"\\":
                self._escaped = position == len(piece)
                position += 1
            elif found[0] == b'"':
                self._in_string = not self._in_string
            elif not self._in_string:
                self._depth += 1 if found[0] == b"{" else -1
                if self._depth == 0:
                    return position
        return None
