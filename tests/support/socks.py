"""A SOCKS5 server on loopback, which knows only the names that it is given."""

import selectors
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class SocksServer(ThreadingTCPServer):
    """`ports` gives the port on loopback that each name leads to."""

    daemon_threads = True

    def __init__(self, ports, credentials=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.ports, self.credentials, self.seen = ports, credentials, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.drips = False
        """Whether it answers a byte at a time."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, IndexError):
            if self._is_admitted():
                self._connect()

    def _is_admitted(self):
        wanted = 2 if self.server.credentials else 0
        if self._read(1) != b"\5" or wanted not in self._field():
            self._send(b"\5\xff")
            return False
        self._send(bytes([5, wanted]))
        if not wanted:
            return True
        self._read(1)
        is_right = (self._field().decode(), self._field().decode()) == self.server.credentials
        self._send(b"\1\0" if is_right else b"\1\1")
        return is_right

    def _connect(self):
        is_name = self._read(4)[3] == 3
        host = self._field().decode() if is_name else socket.inet_ntoa(self._read(4))
        self.server.seen.append(f"{host}:{int.from_bytes(self._read(2))}")
        if host not in self.server.ports:
            self._send(b"\5\4\0\1" + bytes(6))
            return
        with (
            socket.create_connection(("127.0.0.1", self.server.ports[host])) as far,
            selectors.DefaultSelector() as ends,
        ):
            self._send(b"\5\0\0\3\5socks\0\0" if self.server.drips else b"\5\0\0\1" + bytes(6))
            ends.register(far, selectors.EVENT_READ, self.request)
            ends.register(self.request, selectors.EVENT_READ, far)
            while data := (ready := ends.select()[0][0]).fileobj.recv(65536):
                ready.data.sendall(data)

    def _read(self, count):
        return self.request.recv(count, socket.MSG_WAITALL) if count else b""

    def _field(self):
        return self._read(self._read(1)[0])

    def _send(self, data):
        for piece in [bytes([byte]) for byte in data] if self.server.drips else [data]:
            self.request.sendall(piece)
            threading.Event().wait(0.002 if self.server.drips else 0)
