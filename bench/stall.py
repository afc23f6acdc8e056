"""What one session's 2.7 MB requests and large snapshots cost another, beside a bare streaming mitmdump.

Usage: python bench/stall.py [--quick]
"""

import argparse
import os
import ssl
import statistics
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import httpx
from rig import Conversation, Rig, rig

DELAY, TICK = 0.1, 0.005
LARGE, NEW_FILES = 2_700_000, 2000
PAUSE = 0.1
"""Between large calls, for the agent's tools."""


Call = tuple[str, bytes, Path | None]
"""A session's id, its request, and a folder that appears in its workspace just before."""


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


def large_calls(seed: int, count: int, *, each_new: bool) -> list[Call]:
    """Written out beforehand, so that this process has nothing to do while it measures."""
    calls: list[Call] = []
    for number in range(count):
        if each_new or not calls:
            conversation = Conversation(seed + number)
            conversation.grow_to(LARGE)
        conversation.step()
        calls.append((conversation.id, conversation.body(), None))
    return calls


def calls_after_new_files(root: Path, seed: int, count: int) -> list[Call]:
    calls: list[Call] = []
    conversation = Conversation(seed)
    for number in range(count):
        (folder := root / f"new{number}").mkdir()
        for name in range(NEW_FILES):
            (folder / f"{name}.py").write_text(conversation.text(3000))
        conversation.step()
        calls.append((conversation.id, conversation.body(), folder))
    os.sync()
    return calls


def send_all(bench: Rig, client: httpx.Client, calls: list[Call]) -> list[float]:
    """When each began, and when the last was over."""
    moments = [time.perf_counter()]
    for session, body, folder in calls:
        if folder:
            folder.rename(bench.root / "busy" / folder.name)
        bench.send(client, session, body)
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


def compare(bench: Rig, origin: str, proxies: dict[str, tuple[httpx.Client, httpx.Client]], calls: list[Call]) -> None:
    """The first call warms up, and the others are shared between the two measures."""
    half = len(calls) // 2 + 1
    for name, (quiet, busy) in proxies.items():
        # The files can appear only once, and only ctxproxy looks at them.
        own = calls if name == "ctxproxy" else [(session, body, None) for session, body, _ in calls]
        small = Conversation(zlib.crc32(calls[0][0].encode()))
        bench.first_byte(quiet, small)
        send_all(bench, busy, own[:1])
        time.sleep(2)
        gaps = longest_gaps(quiet, origin, partial(send_all, bench, busy, own[1:half]))
        added = small_calls(bench, quiet, small, partial(send_all, bench, busy, own[half:]))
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
        compare(bench, origin, proxies, large_calls(1000, 2 * count + 1, each_new=False))
        print("Each request wholly new")
        compare(bench, origin, proxies, large_calls(2000, count // 2 + 1, each_new=True))
        print(f"A snapshot of {NEW_FILES:,} new files at each call")
        compare(bench, origin, proxies, calls_after_new_files(bench.root, 3000, count // 2 + 1))


if __name__ == "__main__":
    main()
