"""A notification from the terminal itself. It takes no cell of the screen, which is the agent's."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from ctxproxy.errors import CtxproxyError
from ctxproxy.notify.channel import Channel
from ctxproxy.project import Alert
from ctxproxy.text import wording

_BELL, _END = "\a", "\x1b\\"
_LONGEST = 300
_TMUX_MILLISECONDS = 4000


class Terminal(Channel):
    name = "terminal"

    def __init__(self, descriptor: int, environ: Mapping[str, str]) -> None:
        self._descriptor, self._environ = descriptor, environ

    @classmethod
    def of_this_process(cls) -> "Terminal | None":
        descriptor = next(filter(os.isatty, (2, 1)), None)
        return None if descriptor is None else cls(descriptor, dict(os.environ))

    def send(self, alert: Alert) -> None:
        text = wording.one_line(alert.message, _LONGEST)
        try:
            # In one write, so that the agent's own output cannot land inside it.
            os.write(self._descriptor, (self._notification(text) + _BELL).encode())
        except OSError as error:
            raise CtxproxyError(f"The terminal cannot be written to: {error.strerror}.") from None
        if self._environ.get("TMUX"):
            self._show_in_tmux(text)

    def _notification(self, text: str) -> str:
        term = self._environ.get("TERM", "")
        if self._environ.get("TMUX") or term.startswith("tmux"):
            # tmux hands it to the terminal around it, if `allow-passthrough` is on.
            return "\x1bPtmux;" + self._sequence(text).replace("\x1b", "\x1b\x1b") + _END
        # These would print a sequence that they do not know.
        return "" if term in ("dumb", "linux") else self._sequence(text)

    def _sequence(self, text: str) -> str:
        term = self._environ.get("TERM", "")
        if "kitty" in term or "KITTY_WINDOW_ID" in self._environ:
            return f"\x1b]99;;ctxproxy: {text}{_END}"
        if term.startswith(("rxvt", "foot")) or "VTE_VERSION" in self._environ:
            return f"\x1b]777;notify;ctxproxy;{text.replace(';', ',')}{_END}"
        return f"\x1b]9;ctxproxy: {text}{_END}"

    def _show_in_tmux(self, text: str) -> None:
        # tmux would run a `#(…)` in a file's name, and read `%` as part of a date and a last `;` as a separator.
        literal = text.replace("#", "##").replace("%", "%%").rstrip(";")
        pane = self._environ.get("TMUX_PANE")
        command = ["tmux", "display-message", *(["-t", pane] if pane else [])]
        # Before version 3.2 the duration cannot be given.
        for duration in (["-d", str(_TMUX_MILLISECONDS)], []):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    [*command, *duration, f"ctxproxy: {literal}"],
                    env=self._environ,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=2,
                    check=True,
                )
                return
