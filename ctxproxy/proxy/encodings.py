"""Content-Encoding. It is undone piece by piece, so that no body can swell past the limit."""

import gzip
import zlib
from collections.abc import Callable

import zstandard

from ctxproxy.recording import limits
from ctxproxy.recording.limits import Unreadable

_INPUT_STEP = 1024
"""A piece this small swells to a few tens of megabytes at most."""
_BROTLI_STEP = 16
"""Brotli packs a gigabyte into a kilobyte."""


def decoded(body: bytes, encoding: str) -> bytes:
    return Decoder(encoding).feed(body)


def encoded(content: bytes, encoding: str) -> bytes:
    """mitmproxy's own function keeps its last result in a global, which threads cannot share."""
    match encoding.strip().lower():
        case "gzip" | "x-gzip":
            return gzip.compress(content, 1)
        case "deflate":
            return zlib.compress(content, 1)
        case "zstd":
            return zstandard.compress(content, 1)
        case "br":
            import brotli

            return bytes(brotli.compress(content, quality=0))
    return content


class Decoder:
    def __init__(self, encoding: str) -> None:
        encoding = encoding.strip().lower()
        self._decode = _decompressor(encoding)
        self._step = _BROTLI_STEP if encoding == "br" else _INPUT_STEP
        self._size = 0

    def feed(self, data: bytes) -> bytes:
        if self._decode is None:
            return self._counted(data)
        try:
            steps = range(0, len(data), self._step)
            return b"".join(self._counted(self._decode(data[start : start + self._step])) for start in steps)
        except Unreadable:
            raise
        except Exception as error:  # Each library has its own.
            raise Unreadable(f"its compression is broken ({error})") from error

    def _counted(self, data: bytes) -> bytes:
        self._size += len(data)
        if self._size > limits.LARGEST_BODY:
            raise limits.too_large()
        return data


class _Inflater:
    """gzip, of any number of members, and deflate with or without its zlib wrapper."""

    def __init__(self) -> None:
        self._member: zlib._Decompress | None = None

    def __call__(self, data: bytes) -> bytes:
        content = b""
        while data:
            if self._member is None or self._member.eof:
                is_wrapped = data[0] == 0x1F or data[0] & 0x0F == zlib.DEFLATED
                self._member = zlib.decompressobj(zlib.MAX_WBITS | 32 if is_wrapped else -zlib.MAX_WBITS)
            content += self._member.decompress(data)
            data = self._member.unused_data
        return content


def _decompressor(encoding: str) -> Callable[[bytes], bytes] | None:
    if encoding in ("", "identity"):
        return None
    if encoding in ("gzip", "x-gzip", "deflate"):
        return _Inflater()
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress
    if encoding == "br":
        import brotli

        process: Callable[[bytes], bytes] = brotli.Decompressor().process
        return process

    def unknown(_: bytes) -> bytes:
        raise Unreadable(f"its encoding, {encoding[:40]}, is not known")

    return unknown
