"""The Bot API. The token is part of every URL, so no URL and no error of httpx's is ever passed on."""

import logging
import time
from contextlib import suppress
from typing import Any

import httpx

from ctxproxy import jsonio
from ctxproxy.errors import CtxproxyError
from ctxproxy.jsonio import Json
from ctxproxy.network import Network

_LONGEST_MESSAGE = 4096
_TIMEOUT_SECONDS = 10
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 60
_BAD_TOKEN = "Check CTXPROXY_TELEGRAM_TOKEN."
_ADVICE = {
    400: "Check CTXPROXY_TELEGRAM_CHAT, and write to the bot first.",
    401: _BAD_TOKEN,
    403: "Unblock the bot, or add it to the chat.",
    404: _BAD_TOKEN,
    409: "Another program reads this bot's updates, so its buttons may not answer. Give ctxproxy a bot of its own.",
}


class TelegramError(CtxproxyError):
    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        """`retry_after` is None where the same request should not be made again."""


class Bot:
    def __init__(self, network: Network, api: str, token: str) -> None:
        # At INFO, httpx logs each URL, and ours hold the token.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        self._url, self._token = f"{api.rstrip('/')}/bot{token}", token
        self._http = network.http_client(api, _TIMEOUT_SECONDS)

    def send(self, chat: str, text: str, buttons: dict[str, str] | None = None) -> None:
        """`buttons` gives each one's data by its label. With no `parse_mode`, text is never read as markup."""
        row = [{"text": label, "callback_data": data} for label, data in (buttons or {}).items()]
        message = {"chat_id": chat, "text": fitted(text), "link_preview_options": {"is_disabled": True}}
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                self.call("sendMessage", message | ({"reply_markup": {"inline_keyboard": [row]}} if row else {}))
                return
            except TelegramError as error:
                if attempt == _ATTEMPTS or error.retry_after is None or error.retry_after > _LONGEST_WAIT_SECONDS:
                    raise
                time.sleep(error.retry_after)

    def attempt(self, method: str, parameters: Json) -> None:
        """A call whose failure does not matter, such as one that Telegram refuses for being late."""
        with suppress(TelegramError):
            self.call(method, parameters)

    def call(self, method: str, parameters: Json) -> Any:
        seconds = _TIMEOUT_SECONDS + parameters.get("timeout", 0)
        try:
            response = self._http.post(f"{self._url}/{method}", json=parameters, timeout=seconds)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Once the request has left, trying again could show the message twice.
            raise TelegramError(
                f"Telegram could not be reached ({type(error).__name__}). Check the network and CTXPROXY_TELEGRAM_API.",
                retry_after=1 if isinstance(error, httpx.ConnectError) else None,
            ) from None
        answer: Json = {}
        with suppress(ValueError, TypeError):
            answer = dict(jsonio.loads(response.content))
        if answer.get("ok"):
            return answer.get("result")
        status = response.status_code
        said = str(answer.get("description") or "no answer of the Bot API").replace(self._token, "…")[:200]
        wait = (answer.get("parameters") or {}).get("retry_after", 1) if status == 429 or status >= 500 else None
        raise TelegramError(f"Telegram said {status}, {said}. {_ADVICE.get(status, '')}".strip(), status, wait)


def fitted(text: str) -> str:
    """The limit is counted in UTF-16 units, in which an emoji is two."""
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * _LONGEST_MESSAGE:
        return units.decode("utf-16-le")
    return units[: 2 * (_LONGEST_MESSAGE - 1)].decode("utf-16-le", "ignore") + "…"
