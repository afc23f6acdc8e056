"""What the benchmarks share: a model over TLS, the proxies to compare, and a conversation of any size."""

import json
import os
import random
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509 import DNSName
from mitmproxy.certs import CertStore

CTXPROXY = [sys.executable, "-m", "ctxproxy"]
_SOURCE = "".join(path.read_text() for path in sorted(Path(os.__file__).parent.glob("*.py")))


class Conversation:
    """Shaped like Claude Code's: tool results of 3 KB on average, and a cache marker that moves to the newest."""

    def __init__(self, seed: int, result_bytes: int = 3000) -> None:
        self._random, self.result_bytes = random.Random(seed), result_bytes
        self.id, self.messages = f"bench-{seed}", []
        self._system = self.text(12_000)
        self._tools = [
            {"name": f"tool{number}", "description": self.text(1500), "input_schema": {"type": "object"}}
            for number in range(12)
        ]
        self.prompt()

    def text(self, length: int) -> str:
        start = self._random.randrange(len(_SOURCE) - length)
        return f"{self._random.getrandbits(64):x} {_SOURCE[start : start + length]}"

    def prompt(self) -> None:
        if self.messages:
            self.messages.append({"role": "assistant", "content": [{"type": "text", "text": self.text(300)}]})
        self.messages.append({"role": "user", "content": [{"type": "text", "text": self.text(200)}]})

    def step(self) -> None:
        """One call in eight is a new turn."""
        if len(self.messages) % 16 == 15:
            self.prompt()
            return
        self.call_tools([self._random.randrange(2 * self.result_bytes)])

    def call_tools(self, output_lengths: list[int]) -> None:
        calls = {f"toolu_{self._random.getrandbits(96):x}": self.text(length) for length in output_lengths}
        uses = [{"type": "tool_use", "id": call, "name": "tool1", "input": {"path": self.text(30)}} for call in calls]
        results = [{"type": "tool_result", "tool_use_id": call, "content": output} for call, output in calls.items()]
        self.messages.append({"role": "assistant", "content": [{"type": "text", "text": self.text(150)}, *uses]})
        self.messages.append({"role": "user", "content": results})

    def grow_to(self, size: int) -> None:
        while (missing := size - len(self.body())) > 0:
            for _ in range(missing // (2 * self.result_bytes) + 1):
                self.step()

    def body(self) -> bytes:
        last = self.messages[-1]
        *parts, end = last["content"]
        marked = {**last, "content": [*parts, {**end, "cache_control": {"type": "ephemeral"}}]}
        request = {"model": "claude-sonnet-4-5", "messages": [*self.messages[:-1], marked], "system": self._system}
        return json.dumps(
            request | {"tools": self._tools, "max_tokens": 999, "stream": True}, separators=(",", ":")
        ).encode()


class Rig:
    def __init__(self, root: Path, stack: ExitStack, delay: float) -> None:
        self.root, self._stack = root, stack
        authority = CertStore.from_store(root / "upstream", "upstream", 2048)
        leaf = authority.get_cert("localhost", [DNSName("localhost")])
        (root / "cert.pem").write_bytes(leaf.cert.to_pem())
        (root / "key.pem").write_bytes(leaf.privatekey.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        self.upstream_ca = str(root / "upstream" / "upstream-ca-cert.pem")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root), "SSL_CERT_FILE": self.upstream_ca}
        self.env |= {"CTXPROXY_HOME": str(root / "state"), "CTXPROXY_TERMINAL_NOTIFY": "0"}
        tls = ["--cert", root / "cert.pem", "--key", root / "key.pem"]
        port, _ = self._start(
            sys.executable, "-m", "ctxproxy.testing.model", "--lenient", "--delay", delay, *tls, "--port"
        )
        self.origin = f"https://localhost:{port}"
        self.hosts = [f"localhost:{port}"]
        self.server: subprocess.Popen[bytes] | None = None

    def direct(self) -> httpx.Client:
        return self._client(None, self.upstream_ca)

    def bare_mitmdump(self) -> httpx.Client:
        script = self.root / "stream.py"
        script.write_text("def responseheaders(flow):\n    flow.response.stream = True\n")
        trust = f"ssl_verify_upstream_trusted_ca={self.upstream_ca}"
        port, _ = self._start(Path(sys.executable).with_name("mitmdump"), "-q", "-s", script, "--set", trust, "-p")
        return self._client(f"http://127.0.0.1:{port}", self.root / ".mitmproxy" / "mitmproxy-ca-cert.pem")

    def claude_tap(self, program: str) -> httpx.Client:
        quiet = [f"--tap-no-{each}" for each in ("launch", "open", "live", "update-check", "auto-update")]
        forward = ["--tap-proxy-mode", "forward", "--tap-target", self.origin, "--tap-host", "127.0.0.1"]
        port, _ = self._start(program, *quiet, *forward, "--tap-port")
        return self._client(f"http://127.0.0.1:{port}", self.root / ".claude-tap" / "ca.pem")

    def ctxproxy(self, name: str) -> httpx.Client:
        """A client whose workspace is a new repository of 200 files."""
        if self.server is None:
            _, self.server = self._start(*CTXPROXY, "serve", *(f"--host={each}" for each in self.hosts), "--port")
            time.sleep(0.5)
        (self.root / name).mkdir()
        for number in range(200):
            (self.root / name / f"file{number}.py").write_text(_SOURCE[number * 3000 :][:3000])
        subprocess.run(["git", "init", "-q"], cwd=self.root / name, env=self.env, check=True)
        variables = self.command(name, "env")
        return self._client(variables["HTTPS_PROXY"], variables["NODE_EXTRA_CA_CERTS"])

    def command(self, name: str, *words: str) -> Any:
        done = subprocess.run(
            [*CTXPROXY, *words, "--json"], cwd=self.root / name, env=self.env, check=True, stdout=subprocess.PIPE
        )
        return json.loads(done.stdout)

    def first_byte(self, client: httpx.Client, conversation: Conversation) -> float:
        return self.send(client, conversation.id, conversation.body())

    def send(self, client: httpx.Client, session: str, body: bytes) -> float:
        """Seconds until the first byte of the answer, which is then read to its end."""
        headers = {"x-api-key": "made-up", "content-type": "application/json", "x-claude-code-session-id": session}
        started = time.perf_counter()
        with client.stream("POST", f"{self.origin}/v1/messages", content=body, headers=headers) as response:
            chunks = response.raise_for_status().iter_raw()
            next(chunks)
            seconds = time.perf_counter() - started
            list(chunks)
        return seconds

    def _client(self, proxy: str | None, authority: Path | str) -> httpx.Client:
        # A proxy may listen before it has made its CA.
        time.sleep(0 if Path(authority).exists() else 5)
        trust = ssl.create_default_context(cafile=authority)
        limits = httpx.Limits(keepalive_expiry=600)
        return self._stack.enter_context(
            httpx.Client(proxy=proxy, verify=trust, timeout=120, limits=limits, trust_env=False)
        )

    def _start(self, *argv: object) -> tuple[int, "subprocess.Popen[bytes]"]:
        """The last word is the option that takes the port."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self._stack.enter_context(
            subprocess.Popen([*map(str, argv), str(port)], cwd=self.root, env=self.env, **silent)
        )
        self._stack.callback(process.terminate)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return port, process
            time.sleep(0.1)
        raise SystemExit(f"{argv[0]} exited with status {process.returncode}")


@contextmanager
def rig(delay: float) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        yield Rig(Path(root).resolve(), stack, delay)
