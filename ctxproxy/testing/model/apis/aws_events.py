"""The binary framing in which Bedrock streams."""

import base64
import struct
import zlib

from ctxproxy import jsonio
from ctxproxy.jsonio import Json

CONTENT_TYPE = "application/vnd.amazon.eventstream"
_STRING = 7
_HEADERS = b"".join(
    bytes([len(name)]) + name + struct.pack(">BH", _STRING, len(value)) + value
    for name, value in {
        b":event-type": b"chunk",
        b":content-type": b"application/json",
        b":message-type": b"event",
    }.items()
)


def frame(event: Json) -> bytes:
    payload = jsonio.dumps({"bytes": base64.b64encode(jsonio.dumps(event)).decode()})
    prelude = _with_checksum(struct.pack(">II", 16 + len(_HEADERS) + len(payload), len(_HEADERS)))
    return _with_checksum(prelude + _HEADERS + payload)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
