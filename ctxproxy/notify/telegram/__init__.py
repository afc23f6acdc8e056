"""Telegram, in both directions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.history.refs import turns_of
from ctxproxy.jsonio import Json
from ctxproxy.network import Network
from ctxproxy.notify.channel import Channel, Outbox, title_of
from ctxproxy.notify.outgoing import Outgoing
from ctxproxy.notify.telegram.api import Bot
from ctxproxy.notify.telegram.buttons import press, undo_button
from ctxproxy.notify.telegram.polling import Poller
from ctxproxy.reports import listings
from ctxproxy.state.app import App
from ctxproxy.store import Alert
from ctxproxy.text import wording


class Telegram(Channel):
    name = "telegram"
    outgoing: Outgoing

    def __init__(self, app: App, network: Network, outgoing: Outgoing) -> None:
        self.outgoing = outgoing
        self._app, self._network, self._chat = app, network, app.settings.telegram_chat
        self._bot: Bot | None = None
        self._lock = threading.Lock()

    def bot(self) -> Bot:
        settings = self._app.settings
        if not (settings.telegram_token and self._chat):
            raise CtxproxyError("It needs both CTXPROXY_TELEGRAM_TOKEN and CTXPROXY_TELEGRAM_CHAT.")
        with self._lock:
            self._bot = self._bot or Bot(self._network, settings.telegram_api, settings.telegram_token)
            return self._bot

    def prepare(self) -> None:
        self.bot()
        self.outgoing.prepare()

    def send(self, alert: Alert) -> None:
        buttons = {}
        if alert.kind == "bloat" and (session := self._app.store.sessions.find(alert.session)) and session.head:
            buttons = undo_button(self._app, self._app.store.nodes.get(session.head))
        self._say(f"{title_of(alert.workspace)}\n{alert.message}", buttons)

    @contextmanager
    def conversing(self, outbox: Outbox) -> Iterator[None]:
        """Tells of each turn's end, and obeys the buttons."""

        def on_frame(node: Node) -> None:
            if node.kind == "main" and node.outcome == "complete":
                outbox.put(lambda: self._tell_if_turn_ended(node))

        self._app.frame_listeners.append(on_frame)
        poller = Poller(self._app, self.bot, lambda query: self._on_press(query, outbox), outbox.report)
        try:
            yield
        finally:
            self._app.frame_listeners.remove(on_frame)
            poller.stop()

    def _tell_if_turn_ended(self, node: Node) -> None:
        app = self._app
        if app.store.frames.get(node.id).tool_calls or self.outgoing.is_dropped(node.id):
            return
        self.outgoing.prepare(node.workspace, node.id)
        turn = listings.turn_json(app, turns_of(app.store.nodes.path(node.id))[-1], None)
        figures = [wording.counted(turn["steps"], "step")]
        if turn["context_tokens"]:
            figures.append(f"{wording.tokens(turn['context_tokens'])} tokens of context")
        if turn["cost_usd"] is not None:
            figures.append(f"{wording.dollars(turn['cost_usd'])} at API prices")
        changed = wording.listed([self._excerpt(each["path"]) for each in turn["files"]], 10)
        lines = [
            title_of(node.workspace),
            f"Turn {turn['ref']} has ended: {self._excerpt(turn['prompt'])}",
            ", ".join(figures),
            f"Changed: {changed}" if changed else "No file changed.",
        ]
        self._say("\n".join(lines), undo_button(app, node))

    def _excerpt(self, text: str) -> str:
        return wording.one_line(self.outgoing.masked(text, 1000), 100)

    def _say(self, text: str, buttons: dict[str, str]) -> None:
        self.bot().send(self._chat, self.outgoing.masked(text), buttons)

    def _on_press(self, query: Json, outbox: Outbox) -> None:
        message, data = query.get("message") or {}, str(query.get("data"))
        chat = message.get("chat") or {}
        is_ours = self._chat in (str(chat.get("id")), f"@{chat.get('username')}")
        receipt = {"callback_query_id": query["id"], **({} if is_ours else {"text": "This bot obeys another chat."})}
        # Not through the outbox, which may be waiting out a rate limit while the button spins.
        threading.Thread(target=self.bot().attempt, args=("answerCallbackQuery", receipt), daemon=True).start()
        if not is_ours:
            return
        answer = press(self._app, self.outgoing, data)
        outbox.put(lambda: self._say(answer.text, answer.buttons))
        if not data.startswith("undo:"):
            question = {"chat_id": self._chat, "message_id": message.get("message_id")}
            outbox.put(lambda: self.bot().attempt("editMessageReplyMarkup", question))
