"""Bodies past the stated limits go through unrecorded, or are refused where a rewind may apply."""

import gzip
import json
import sys

import brotli
import pytest
import zstandard

from ctxproxy.recording import limits
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, peak_megabytes
from tests.support.wires import STREAM

MEGABYTE = b" " * 2**20


def nested(levels):
    return json.dumps(asking("Hi.")).encode()[:-1] + b', "metadata": %b%b}' % (b"[" * (levels - 1), b"]" * (levels - 1))


def brotli_of(megabytes):
    packer = brotli.Compressor(quality=1)
    return b"".join(packer.process(MEGABYTE) for _ in range(megabytes)) + packer.finish()


UNREADABLE = {
    "nested": (lambda: nested(100_000), "", "nested more than 200"),
    "crowded": (lambda: b'{"messages": [%b{}]}' % (b"{}," * limits.MOST_VALUES), "", "commas and brackets"),
    "gzip": (lambda: gzip.compress(MEGABYTE) * 4000, "gzip", "larger than 128 MB"),
    "zstd": (lambda: zstandard.compress(MEGABYTE) * 4000, "zstd", "larger than 128 MB"),
    "br": (lambda: brotli_of(200), "br", "larger than 128 MB"),
    "unknown": (lambda: b"...", "lzma", "is not known"),
}


@pytest.mark.parametrize("kind", UNREADABLE)
@pytest.mark.slow
def test_an_unreadable_body(desk, upstream, kind):
    make, encoding, cause = UNREADABLE[kind]
    request = {"content": make(), "headers": {"content-encoding": encoding} if encoding else {}}
    assert desk.http.post(MESSAGES, **request).content == STREAM
    assert upstream.seen[0].body == request["content"]
    assert cause in eventually(desk.alerts)

    desk.rewind_a_turn()
    refusal = desk.http.post(MESSAGES, **request)
    assert refusal.status_code == 400 and cause in refusal.json()["error"]["message"]
    assert len(upstream.seen) == 3


def test_nesting_is_recorded_up_to_the_stated_depth(desk):
    desk.http.post(MESSAGES, content=nested(limits.DEEPEST_NESTING))
    assert json.loads(desk.ctx("show", "1", "--sent").stdout) == json.loads(nested(limits.DEEPEST_NESTING))
    desk.http.post(MESSAGES, content=nested(limits.DEEPEST_NESTING + 1))
    assert "nested" in eventually(desk.alerts)
    assert len(desk.frames()) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the proxy's memory from /proc")
def test_a_huge_body_passes_or_is_refused_in_bounded_memory(own_server, tmp_path):
    def huge(states_length):
        length = {"content-length": str(140 * 2**20)} if states_length else {}
        return desk.http.post(MESSAGES, content=iter([MEGABYTE] * 140), headers=length)

    upstream = own_server.upstream
    with own_server.serve() as process, own_server.desk(tmp_path) as desk:
        desk.http.post(MESSAGES, json=asking("Warm up."))
        at_rest = peak_megabytes(process)
        assert huge(states_length=True).content == STREAM
        assert len(upstream.seen[-1].body) == 140 * 2**20
        assert "unrecorded" in eventually(desk.alerts)
        assert peak_megabytes(process) < at_rest + 50

        next_request = desk.rewind_a_turn()
        upstream.forget()
        for states_length in (True, False):
            refusal = huge(states_length)
            assert refusal.status_code == 400 and "larger than 128 MB" in refusal.json()["error"]["message"]
            assert upstream.seen == []
            # Of no stated length, mitmproxy gathers up to the limit, and copies that once in each of its layers.
            assert peak_megabytes(process) < at_rest + (50 if states_length else 6 * 128)
        assert desk.http.post(MESSAGES, json=next_request).content == STREAM
