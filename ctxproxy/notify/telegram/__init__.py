"""Telegram, in both directions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.jsonio import Json
from ctxproxy.network import Network
from ctxproxy.notify.channel import Channel, Outbox, title_of
from ctxproxy.notify.telegram.api import Bot
from ctxproxy.notify.telegram.buttons import press, undo_button
from ctxproxy.notify.telegram.polling import Poller
from ctxproxy.project import Alert, Project
from ctxproxy.sharing.outgoing import Outgoing
from ctxproxy.text import wording


class Telegram(Channel):
    name = "telegram"
    outgoing: Outgoing

    def __init__(self, project: Project, network: Network, outgoing: Outgoing) -> None:
        self.outgoing = outgoing
        self._project, self._network, self._chat = project, network, project.settings.telegram_chat
        self._bot: Bot | None = None
        self._lock = threading.Lock()

    def bot(self) -> Bot:
        settings = self._project.settings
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
        if alert.kind == "bloat" and (turn := self._project.start_of_last_turn(alert.session)):
            buttons = undo_button(alert.session, turn.id)
        self._say(f"{title_of(alert.workspace)}\n{alert.message}", buttons)

    @contextmanager
    def running(self, outbox: Outbox) -> Iterator[None]:
        """Tells of each turn's end, and obeys the buttons."""

        def on_frame(node: Node) -> None:
            if node.kind == "main" and node.outcome == "complete":
                outbox.put(lambda: self._tell_if_turn_ended(node))

        poller = Poller(self._project, self.bot, lambda query: self._on_press(query, outbox), outbox.report)
        try:
            with self._project.on_frame(on_frame):
                yield
        finally:
            poller.stop()

    def _tell_if_turn_ended(self, node: Node) -> None:
        turn = self._project.turn_ended_by(node)
        if turn is None or self.outgoing.is_dropped(node.id):
            return
        self.outgoing.prepare(node.workspace, node.id)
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
        self._say("\n".join(lines), undo_button(node.session, turn["frame"]))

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
        answer = press(self._project, self.outgoing, data)
        outbox.put(lambda: self._say(answer.text, answer.buttons))
        if not data.startswith("undo:"):
            question = {"chat_id": self._chat, "message_id": message.get("message_id")}
            outbox.put(lambda: self.bot().attempt("editMessageReplyMarkup", question))
