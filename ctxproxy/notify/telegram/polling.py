"""Receiving button presses. Telegram allows one reader for each bot, so of all running proxies one holds that role."""

import threading
from collections.abc import Callable
from hashlib import sha256

from ctxproxy.jsonio import Json
from ctxproxy.notify.channel import failure_of
from ctxproxy.notify.telegram.api import Bot, TelegramError
from ctxproxy.project import Project

_LONG_POLL_SECONDS = 25
_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 60
_PATIENT_FAILURES = 3
"""A conflict or a lost connection is usual when the role changes hands or the machine wakes."""


class Poller:
    def __init__(
        self, project: Project, bot: Callable[[], Bot], on_press: Callable[[Json], None], report: Callable[[str], None]
    ) -> None:
        self._project, self._bot, self._on_press, self._report = project, bot, on_press, report
        self._role = f"telegram-{sha256(project.settings.telegram_token.encode()).hexdigest()[:12]}"
        self._offset = 0
        self._pause = _PAUSE_SECONDS
        self._stopped = threading.Event()
        self._busy = threading.Lock()
        threading.Thread(target=self._run, name="telegram", daemon=True).start()

    def stop(self) -> None:
        """Waits for a rewind that is under way, and not for Telegram."""
        self._stopped.set()
        with self._busy:
            self._project.release_role(self._role)

    def _run(self) -> None:
        failures = 0
        while not self._stopped.is_set():
            self._pause = _PAUSE_SECONDS
            failure = failure_of(self._poll)
            failures = failures + 1 if failure else 0
            if failure and failures > _PATIENT_FAILURES and not self._stopped.is_set():
                self._report(failure)
            self._stopped.wait(max(self._pause, min(_PAUSE_SECONDS * 2 ** min(failures, 10), _LONGEST_PAUSE_SECONDS)))

    def _poll(self) -> None:
        with self._busy:
            if self._stopped.is_set() or not self._project.claim_role(self._role):
                return
        wanted = {"offset": self._offset, "timeout": _LONG_POLL_SECONDS, "allowed_updates": ["callback_query"]}
        try:
            updates = self._bot().call("getUpdates", wanted)
        except TelegramError as error:
            self._pause = error.retry_after or self._pause
            raise
        for update in updates:
            with self._busy:
                # Telegram gives the updates that we have not acknowledged to the next proxy that polls.
                if self._stopped.is_set():
                    return
                self._offset, self._pause = update["update_id"] + 1, 0
                if "callback_query" in update:
                    self._on_press(update["callback_query"])
