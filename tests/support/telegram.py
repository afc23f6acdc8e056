"""A local Bot API with the documented limits and errors."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, CHAT = "123456:made-up-bot-token", 4242


class Refusal(Exception):
    pass


class BotApi:
    def __init__(self):
        self.messages, self.answered, self.refusals = [], {}, []
        self.faults = []
        """(status, description, parameters) for the next sends."""
        self.conflicts = self.polls = 0
        self._updates, self._presses, self._closed = [], 0, False
        self._changed = threading.Condition()
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, answer = api._answer(
                    self.path, json.loads(self.rfile.read(int(self.headers["content-length"])))
                )
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.settings = {
            "CTXPROXY_TELEGRAM_API": f"http://127.0.0.1:{self._server.server_port}",
            "CTXPROXY_TELEGRAM_TOKEN": TOKEN,
            "CTXPROXY_TELEGRAM_CHAT": str(CHAT),
        }

    def close(self):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def press(self, message, button=0, chat=CHAT, data=None):
        """Returns the id of the press."""
        with self._changed:
            self._presses += 1
            query = {
                "id": str(self._presses),
                "from": {"id": chat},
                "message": {"message_id": message["message_id"], "chat": {"id": chat}},
                "data": data or message["buttons"][button]["callback_data"],
            }
            self._updates.append({"update_id": self._presses, "callback_query": query})
            self._changed.notify_all()
            return query["id"]

    def _answer(self, path, given):
        token, method = path.removeprefix("/bot").split("/")
        try:
            if token != TOKEN:
                raise Refusal(401, "Unauthorized", {})
            with self._changed:
                return 200, {"ok": True, "result": getattr(self, f"_{method}")(given)}
        except Refusal as refusal:
            status, description, parameters = refusal.args
            self.refusals += [description] if status == 400 else []
            return status, {"ok": False, "error_code": status, "description": description, "parameters": parameters}

    def _sendMessage(self, given):
        buttons = [each for row in given.get("reply_markup", {}).get("inline_keyboard", []) for each in row]
        if self.faults:
            raise Refusal(*self.faults.pop(0))
        _require(str(given["chat_id"]) == str(CHAT), "chat not found")
        _require(1 <= len(given["text"].encode("utf-16-le")) // 2 <= 4096, "message is too long")
        _require(all(1 <= len(each["callback_data"].encode()) <= 64 for each in buttons), "BUTTON_DATA_INVALID")
        self.messages.append({**given, "message_id": len(self.messages) + 1, "buttons": buttons})
        return {"message_id": len(self.messages)}

    def _editMessageReplyMarkup(self, given):
        self.messages[given["message_id"] - 1]["buttons_removed"] = "reply_markup" not in given
        return True

    def _answerCallbackQuery(self, given):
        _require(len(given.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        self.answered[given["callback_query_id"]] = given.get("text")
        return True

    def _getUpdates(self, given):
        self.polls = own = self.polls + 1
        self._changed.notify_all()
        self._updates = [each for each in self._updates if each["update_id"] >= given.get("offset", 0)]
        self._changed.wait_for(lambda: self._updates or self.polls != own or self._closed, given.get("timeout", 0))
        if self.polls != own:
            self.conflicts += 1
            raise Refusal(409, "Conflict: terminated by other getUpdates request", {})
        return self._updates[:100]


def _require(condition, description):
    if not condition:
        raise Refusal(400, f"Bad Request: {description}", {})
