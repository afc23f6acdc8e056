"""The bodies in a file that is being imported. Their size is known before any is put together."""

from dataclasses import dataclass
from typing import Any

from ctxproxy import jsonio
from ctxproxy.sharing import records
from ctxproxy.sharing.records import require
from ctxproxy.store.series import LinkedLists

LARGEST_BODY = 64_000_000
_DEEPEST = 120


@dataclass(slots=True)
class _Value:
    source: bytes | records.List | records.Object
    size: int
    depth: int


class Values:
    def __init__(self) -> None:
        self._values: list[_Value] = []
        self._lists = LinkedLists(self._link)

    def add(self, record: records.Value) -> None:
        if isinstance(record, records.Leaf):
            # As bytes, since parsed JSON can take thirty times the room.
            depth = sum(1 for _ in jsonio.levels(record.json))
            data = jsonio.dumps(record.json) if depth <= _DEEPEST else b""
            value = _Value(data, len(data), depth)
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
        require(value.depth <= _DEEPEST, "a request or response is nested too deeply")
        self._values.append(value)

    def size(self, number: int) -> int:
        return self._get(number).size

    def whole(self, number: int) -> Any:
        """It shares with the previous value the items that their lists start with."""
        self._lists.next_value()
        return self._built(number)

    def _built(self, number: int) -> Any:
        source = self._get(number).source
        if isinstance(source, records.Object):
            return {name: self._built(each) for name, each in source.fields.items()}
        return jsonio.loads(source) if isinstance(source, bytes) else self._lists.ending_at(number)

    def _link(self, number: int) -> tuple[int | None, Any]:
        link = self._values[number].source
        assert isinstance(link, records.List)
        return link.after, self._built(link.item)

    def _get(self, number: int) -> _Value:
        require(number < len(self._values), "it names a value that is not there")
        return self._values[number]
