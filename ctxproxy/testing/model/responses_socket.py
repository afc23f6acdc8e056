"""One WebSocket of the Responses API: a request at a time, and interrupts at any time."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from starlette.websockets import WebSocket

from ctxproxy import jsonio
from ctxproxy.testing.model.delivery import deliver
from ctxproxy.testing.model.provider import Outcome


class ResponsesSocket:
    def __init__(self, socket: WebSocket, handle: Callable[[bytes], Outcome], delay: float) -> None:
        self._socket, self._handle, self._delay = socket, handle, delay
        self._inbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._interrupts: set[str] = set()
        self._closed = False

    async def serve(self) -> None:
        await self._socket.accept()
        listener = asyncio.ensure_future(self._listen())
        try:
            while (raw := await self._inbox.get()) is not None:
                if (response_id := _interrupted_id(raw)) is not None:
                    await self._refuse_if_late(response_id)
                elif not await self._answer(self._handle(raw)):
                    return
        finally:
            listener.cancel()

    async def _listen(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            raw = message.get("bytes") or jsonio.encode(message.get("text") or "")
            if (response_id := _interrupted_id(raw)) is not None:
                self._interrupts.add(response_id)
            self._inbox.put_nowait(raw)
        self._closed = True
        self._inbox.put_nowait(None)

    async def _answer(self, outcome: Outcome) -> bool:
        """Whether the socket stays open."""
        reply = outcome.reply
        sent = await deliver(outcome, self._delay, self._write, lambda: self._closed or reply.id in self._interrupts)
        if sent == len(reply.chunks):
            return True
        if self._closed or reply.id not in self._interrupts or reply.stop_after is None:
            return False
        self._interrupts.remove(reply.id)
        await self._write(jsonio.dumps({"type": "response.interrupt.accepted", "response_id": reply.id}))
        await self._write(reply.stop_after(sent))
        return True

    async def _refuse_if_late(self, response_id: str) -> None:
        if response_id in self._interrupts:
            self._interrupts.remove(response_id)
            error = {"code": "response_not_found", "message": "No such response is in progress."}
            failure = {"type": "response.interrupt.failed", "response_id": response_id, "error": error}
            await self._write(jsonio.dumps(failure))

    async def _write(self, chunk: bytes) -> None:
        await self._socket.send_text(chunk.decode())


def _interrupted_id(raw: bytes) -> str | None:
    """Codex interrupts an answer when a message arrives for it, from the user or from a subagent."""
    if b'"response.interrupt"' in raw:
        with suppress(ValueError, LookupError, TypeError):
            if (message := jsonio.loads(raw))["type"] == "response.interrupt":
                return str(message["response_id"])
    return None
