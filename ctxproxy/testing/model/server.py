"""The model as a server on loopback, in a thread of its own."""

import asyncio
import os
import socket
import threading
from typing import Self

import uvicorn

from ctxproxy.testing.model.app import App
from ctxproxy.testing.model.call import Call
from ctxproxy.testing.model.provider import Provider
from ctxproxy.testing.model.script import Say

_File = str | os.PathLike[str]


class ScriptedModel:
    """`delay` is in seconds before the first byte, `tls` is a certificate file and its key file.

    With `api_key`, a call without that key gets a 401. A `lenient` model, for benchmarks, reads and records nothing.
    """

    def __init__(
        self,
        delay: float = 0.0,
        api_key: str | None = None,
        tls: tuple[_File, _File] | None = None,
        *,
        port: int = 0,
        lenient: bool = False,
    ) -> None:
        self.port = port
        self._provider = Provider(api_key)
        self._app = App(self._provider, delay, lenient)
        certificate, key = (os.fspath(tls[0]), os.fspath(tls[1])) if tls else (None, None)
        self._config = uvicorn.Config(
            self._app,
            interface="asgi3",
            http="h11",
            ws="wsproto",
            ws_max_size=512 * 2**20,
            ws_ping_interval=None,
            lifespan="off",
            log_config=None,
            # A scripted cut is logged as an error.
            log_level="critical",
            # Closing an idle connection would race the client's next call.
            timeout_keep_alive=3600,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )

    @property
    def url(self) -> str:
        return f"{'https' if self._config.is_ssl else 'http'}://127.0.0.1:{self.port}"

    def after(self, words: str, *steps: Say) -> None:
        """As `on`, once an answer of the model has held these words, in its text or in a call."""
        self._provider.script.add_sequel(words, steps)

    def on(self, prompt: str, *steps: Say) -> None:
        """Scripts the answers of any turn whose prompt contains this text. With none, only makes the prompt known."""
        self._provider.script.add(prompt, steps)

    def skip(self, seconds: float) -> None:
        """Moves the prompt cache's clock on, as if nobody had called for that long."""
        self._provider.memory.cache.skipped += seconds

    def refuse_websockets(self) -> None:
        """Answers every later upgrade with a 426, on which Codex falls back to HTTP."""
        self._app.takes_websockets = False

    @property
    def calls(self) -> list[Call]:
        return self._provider.calls

    @property
    def rejections(self) -> list[Call]:
        return [call for call in self.calls if call.rejection]

    @property
    def last(self) -> Call:
        """The newest call that is a step of a conversation."""
        for call in reversed(self.calls):
            if not call.side:
                return call
        raise LookupError("the model has had no call yet, side calls apart")

    def __enter__(self) -> Self:
        # Loaded and bound here, so that a bad certificate or a busy port raises in the caller's thread.
        self._config.load()
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._server = _Server(self._config)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._server.serve([listener])), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()


class _Server(uvicorn.Server):
    """Stops at once. uvicorn's own shutdown pauses, and waits for streams that may be held at a gate."""

    async def main_loop(self) -> None:
        while not self.should_exit:
            await asyncio.sleep(0.01)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)
