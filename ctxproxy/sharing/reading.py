"""Reading an export file to its end, and checking all of it, before anything is stored."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import msgspec

from ctxproxy import jsonio
from ctxproxy.config import Settings
from ctxproxy.errors import CtxproxyError
from ctxproxy.sharing import records
from ctxproxy.sharing.records import Invalid, require
from ctxproxy.sharing.trees import Trees
from ctxproxy.sharing.values import LARGEST_BODY, Values
from ctxproxy.text import wording

_MOST_LINES = 1_000_000
_MOST_BYTES_BESIDE_FILES = 500_000_000


@dataclass
class Bundle:
    trees: Trees
    values: Values = field(default_factory=Values)
    nodes: list[records.Node] = field(default_factory=list)
    changes: list[records.Change] = field(default_factory=list)
    substitutions: list[records.Substitution] = field(default_factory=list)
    outputs: list[records.Output] = field(default_factory=list)
    session: records.Session = field(init=False)

    def bodies(self, *columns: Any) -> Iterator[tuple[int, records.Call, int]]:
        """The node, call and value of each, by column and then by conversation, so that most repeat the one before."""
        firsts: list[int] = []
        for at, node in enumerate(self.nodes):
            firsts.append(at if node.sent_parent is None else firsts[node.sent_parent])
        order = sorted(range(len(firsts)), key=firsts.__getitem__)
        for column in columns:
            for at in order:
                if (call := self.nodes[at].call) and column in call.bodies:
                    yield at, call, call.bodies[column]


def read_bundle(stream: IO[bytes], source: object, settings: Settings, spool: IO[bytes]) -> Bundle:
    """`source` names the stream in an error."""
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
    lines, header = _records(stream, LARGEST_BODY + 2 * settings.max_file_bytes), None
    with suppress(Invalid):
        header = next(lines, None)
    if not isinstance(header, records.Header) or header.format != records.FORMAT:
        raise CtxproxyError(
            f"{source} is not a ctxproxy session. `ctxproxy export FILE` writes one. Markdown is only to read."
        )
    if header.version > records.VERSION:
        raise CtxproxyError(f"{source} was written by a newer ctxproxy. Upgrade ctxproxy to import it.")
    for record in lines:
        if isinstance(record, records.Session):
            # Reading on also has gzip compare its checksum.
            require(next(lines, None) is None, "it goes on past its end")
            bundle.session = record
            return bundle
        require(type(record) in keepers, "it starts twice")
        keepers[type(record)](record)
    raise Invalid("it is cut short")


def _records(stream: IO[bytes], longest: int) -> Iterator[Any]:
    held = 0
    with gzip.GzipFile(fileobj=stream, mode="rb") as lines:
        for number in range(1, _MOST_LINES + 1):
            try:
                line = lines.readline(longest + 1)
                if not line:
                    return
                require(len(line) <= longest, f"line {number} is too long (`max_file_bytes` raises the limit)")
                # msgspec's own parser refuses lone surrogates, which agents send.
                record = msgspec.convert(jsonio.loads(line), records.Line)
            except EOFError:
                raise Invalid("it is cut short") from None
            except msgspec.ValidationError as error:
                raise Invalid(f"line {number} is not valid ({wording.one_line(str(error), 120)})") from None
            except (gzip.BadGzipFile, zlib.error, ValueError):
                raise Invalid(f"it is damaged near line {number}") from None
            held += 0 if isinstance(record, records.Blob) else len(line)
            require(held <= _MOST_BYTES_BESIDE_FILES, f"it has over {_MOST_BYTES_BESIDE_FILES // 10**6} MB of messages")
            yield record
    raise Invalid(f"it has over {_MOST_LINES:,} lines")
