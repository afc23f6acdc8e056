"""The bodies in a file that is being imported. Their size is known before any is put together."""

from dataclasses import dataclass
from typing import Any

from ctxproxy import jsonio
from ctxproxy.sharing import records
from ctxproxy.sharing.shapes import DEEPEST, depth_of, require

LARGEST_BODY = 64_000_000


@dataclass(slots=True)
class _Value:
    source: bytes | records.List | records.Object
    size: int
    depth: int


class Values:
    def __init__(self) -> None:
        self._values: list[_Value] = []

    def add(self, record: records.Leaf | records.List | records.Object) -> None:
        if isinstance(record, records.Leaf):
            # As bytes, since parsed JSON can take thirty times the room.
            data = jsonio.dumps(record.json)
            value = _Value(data, len(data), depth_of(record.json))
        elif isinstance(record, records.List):
            item = self._get(record.item)
            value = _Value(record, item.size + 2, item.depth + 1)
            if record.after is not None:
                start = self._get(record.after)
                require(isinstance(start.source, records.List), "a list goes on from something else")
                value.size, value.depth = value.size + start.size, max(value.depth, start.depth)
        else:
            fields = {name: self._get(number) for name, number in record.fields.items()}
            size = 2 + sum(len(name) + 4 + each.size for name, each in fields.items())
            value = _Value(record, size, 1 + max((each.depth for each in fields.values()), default=0))
        require(value.size <= LARGEST_BODY, f"a request or response is over {LARGEST_BODY // 10**6} MB")
        require(value.depth <= DEEPEST, "a request or response is nested too deeply")
        self._values.append(value)

    def size(self, number: int) -> int:
        return self._get(number).size

    def whole(self, number: int) -> Any:
        source = self._get(number).source
        if isinstance(source, bytes):
            return jsonio.loads(source)
        if isinstance(source, records.Object):
            return {name: self.whole(each) for name, each in source.fields.items()}
        items = []
        while isinstance(source, records.List):
            items.append(self.whole(source.item))
            source = b"" if source.after is None else self._values[source.after].source
        return items[::-1]

    def _get(self, number: int) -> _Value:
        require(number < len(self._values), "it names a value that is not there")
        return self._values[number]
