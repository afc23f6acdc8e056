"""Reading an export file to its end, and checking all of it, before anything is stored."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from ctxproxy import jsonio
from ctxproxy.config import Settings
from ctxproxy.sharing import records
from ctxproxy.sharing.shapes import Invalid, require, shaped
from ctxproxy.sharing.trees import Trees
from ctxproxy.sharing.values import LARGEST_BODY, Values

_MOST_LINES = 1_000_000
_MOST_BYTES_BESIDE_FILES = 500_000_000


class NotAnExport(Exception):
    pass


class NewerFormat(Exception):
    pass


@dataclass
class Bundle:
    trees: Trees
    values: Values = field(default_factory=Values)
    nodes: list[records.Node] = field(default_factory=list)
    changes: list[records.Change] = field(default_factory=list)
    substitutions: list[records.Substitution] = field(default_factory=list)
    outputs: list[records.Output] = field(default_factory=list)
    session: records.Session = field(init=False)


def read_bundle(stream: IO[bytes], settings: Settings, spool: IO[bytes]) -> Bundle:
    bundle = Bundle(Trees(settings, spool))
    keepers: dict[type, Any] = {
        **dict.fromkeys((records.Leaf, records.List, records.Object), bundle.values.add),
        records.Blob: bundle.trees.add_blob,
        records.Tree: bundle.trees.add,
        records.Node: bundle.nodes.append,
        records.Change: bundle.changes.append,
        records.Substitution: bundle.substitutions.append,
        records.Output: bundle.outputs.append,
    }
    lines = _records(stream, LARGEST_BODY + 2 * settings.max_file_bytes)
    _check_header(lines)
    for record in lines:
        if isinstance(record, records.Session):
            # Reading on also has gzip compare its checksum.
            require(next(lines, None) is None, "it goes on past its end")
            bundle.session = record
            return bundle
        require(type(record) in keepers, "it starts twice")
        keepers[type(record)](record)
    raise Invalid("it is cut short")


def _check_header(lines: Iterator[Any]) -> None:
    try:
        header = next(lines, None)
    except Invalid:
        raise NotAnExport from None
    if not isinstance(header, records.Header) or header.format != records.FORMAT:
        raise NotAnExport
    if header.version > records.VERSION:
        raise NewerFormat


def _records(stream: IO[bytes], longest: int) -> Iterator[Any]:
    held = 0
    with gzip.GzipFile(fileobj=stream, mode="rb") as lines:
        for number in range(1, _MOST_LINES + 1):
            try:
                line = lines.readline(longest + 1)
                if not line:
                    return
                require(len(line) <= longest, f"line {number} is too long (`max_file_bytes` raises the limit)")
                fields = jsonio.loads(line)
            except EOFError:
                raise Invalid("it is cut short") from None
            except (gzip.BadGzipFile, zlib.error, ValueError):
                raise Invalid(f"it is damaged near line {number}") from None
            name = fields.get("type") if isinstance(fields, dict) else None
            if not isinstance(name, str) or name not in records.KINDS:
                raise Invalid(f"line {number} is of no known type")
            held += 0 if name == "blob" else len(line)
            require(held <= _MOST_BYTES_BESIDE_FILES, f"it has over {_MOST_BYTES_BESIDE_FILES // 10**6} MB of messages")
            yield shaped(records.KINDS[name], fields, f"line {number}")
    raise Invalid(f"it has over {_MOST_LINES:,} lines")
