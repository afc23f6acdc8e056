"""What one session's 2.7 MB requests cost another session behind the same proxy, beside a bare streaming mitmdump.

Usage: python bench/stall.py [--quick]
"""

import argparse
import ssl
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import httpx
from rig import Conversation, Rig, rig

DELAY, TICK = 0.1, 0.005
LARGE = 2_700_000
PAUSE = 0.1
"""Between large calls, for the agent's tools."""


class Ticking(BaseHTTPRequestHandler):
    """A model that streams an event every tick, until the client hangs up."""

    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
            while True:
                self.wfile.write(b'event: ping\ndata: {"type":"ping"}\n\n')
                time.sleep(TICK)


@contextmanager
def ticking(bench: Rig) -> Iterator[str]:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(bench.root / "cert.pem", bench.root / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Ticking) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bench.hosts.append(f"localhost:{server.server_port}")
        yield f"https://{bench.hosts[-1]}"
        server.shutdown()


def large_calls(seed: int, count: int, *, each_new: bool) -> list[tuple[str, bytes]]:
    """Written out beforehand, so that this process has nothing to do while it measures."""
    calls, conversation = [], None
    for number in range(count):
        if conversation is None or each_new:
            conversation = Conversation(seed + number)
            conversation.grow_to(LARGE)
        conversation.step()
        calls.append((conversation.id, conversation.body()))
    return calls


def send_all(bench: Rig, client: httpx.Client, calls: list[tuple[str, bytes]]) -> list[float]:
    """When each began, and when the last was over."""
    moments = [time.perf_counter()]
    for call in calls:
        bench.send(client, *call)
        time.sleep(PAUSE)
        moments.append(time.perf_counter())
    return moments


def longest_gaps(client: httpx.Client, origin: str, send: Callable[[], list[float]]) -> list[float]:
    """In a stream, during each large call."""
    arrivals = []
    with (
        ThreadPoolExecutor() as pool,
        client.stream("POST", f"{origin}/v1/messages", content=Conversation(0).body()) as stream,
    ):
        sending = pool.submit(send)
        for _ in stream.raise_for_status().iter_raw():
            arrivals.append(time.perf_counter())
            if sending.done():
                break
    return [
        max(after - before for before, after in pairwise(arrivals) if after > start and before < end)
        for start, end in pairwise(sending.result())
    ]


def small_calls(bench: Rig, client: httpx.Client, small: Conversation, send: Callable[[], object]) -> list[float]:
    times = []
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        while not sending.done():
            small.step()
            times.append(bench.first_byte(client, small) - DELAY)
    sending.result()
    return times


def compare(
    bench: Rig, origin: str, proxies: dict[str, tuple[httpx.Client, httpx.Client]], count: int, *, each_new: bool
) -> None:
    seed = 1000 * (1 + each_new)
    calls = large_calls(seed, 2 * count + 1, each_new=each_new)
    for name, (quiet, busy) in proxies.items():
        small = Conversation(seed - 1)
        bench.first_byte(quiet, small)
        bench.send(busy, *calls[0])
        time.sleep(2)
        gaps = longest_gaps(quiet, origin, partial(send_all, bench, busy, calls[1 : count + 1]))
        added = small_calls(bench, quiet, small, partial(send_all, bench, busy, calls[count + 1 :]))
        figures = (summary(each) * 1000 for each in (gaps, added) for summary in (statistics.median, max))
        print(f"  {name:22}" + "".join(f"{figure:9.0f} ms" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer large calls")
    count = 8 if parser.parse_args().quick else 20
    with rig(DELAY) as bench, ticking(bench) as origin:
        bare = bench.bare_mitmdump()
        proxies = {"bare mitmdump": (bare, bare), "ctxproxy": (bench.ctxproxy("quiet"), bench.ctxproxy("busy"))}
        print(f"{'':24}{'longest gap in a stream':>24}{'added to a first byte':>24}")
        print(f"{'':24}" + f"{'median':>12}{'worst':>12}" * 2)
        print("One conversation, a step at a time")
        compare(bench, origin, proxies, count, each_new=False)
        print("Each request wholly new")
        compare(bench, origin, proxies, count // 4, each_new=True)


if __name__ == "__main__":
    main()
