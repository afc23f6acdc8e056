"""Undoing a Content-Encoding piece by piece, in bounded memory."""

import zlib
from collections.abc import Callable

import zstandard

LARGEST_BODY = 128 * 2**20
"""Past this many bytes, decompressed, a body is not recorded. Anthropic accepts 32 MB."""
_INPUT_STEP = 1024
"""No format swells a piece this small to more than a few tens of megabytes."""


class Undecodable(Exception):
    pass


class Decoder:
    def __init__(self, encoding: str) -> None:
        self._decode = _decompressor(encoding.strip().lower())
        self._size = 0

    def feed(self, data: bytes) -> bytes:
        if self._decode is None:
            return self._counted(data)
        try:
            steps = range(0, len(data), _INPUT_STEP)
            return b"".join(self._counted(self._decode(data[start : start + _INPUT_STEP])) for start in steps)
        except Undecodable:
            raise
        except Exception as error:  # Each library has its own.
            raise Undecodable(f"its compression is broken ({error})") from error

    def _counted(self, data: bytes) -> bytes:
        self._size += len(data)
        if self._size > LARGEST_BODY:
            raise Undecodable(f"it is larger than {LARGEST_BODY // 2**20} MB")
        return data


def _decompressor(encoding: str) -> Callable[[bytes], bytes] | None:
    if encoding in ("", "identity"):
        return None
    if encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress
    if encoding == "br":
        import brotli

        process: Callable[[bytes], bytes] = brotli.Decompressor().process
        return process

    def unknown(_: bytes) -> bytes:
        raise Undecodable(f"its encoding, {encoding}, is not known")

    return unknown
