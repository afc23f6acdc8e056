"""Dataclasses as table rows."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, Generic, TypeVar

from ctxproxy import jsonio
from ctxproxy.store.database import Database

T = TypeVar("T")
_PLAIN = (int, float, bytes, type(None))


class Table(Generic[T]):
    """`decoders` names the columns that hold JSON, each with what turns its value back into the field's."""

    def __init__(self, database: Database, name: str, kind: type[T], **decoders: Callable[[Any], Any]) -> None:
        self._database, self._name, self._kind = database, name, kind
        described = fields(kind)  # type: ignore[arg-type]
        self._columns = [each.name for each in described]
        self._listed = ", ".join(f'{name}."{column}"' for column in self._columns)
        self._json = {self._columns.index(column): decode for column, decode in decoders.items()}
        self._flags = [at for at, each in enumerate(described) if each.type is bool]

    def select(self, clause: str = "", *parameters: Any, prefix: str = "") -> list[T]:
        rows = self._database.run(f"{prefix} SELECT {self._listed} FROM {self._name} {clause}", *map(cell, parameters))
        return [self._record(row) for row in rows]

    def first(self, clause: str, *parameters: Any) -> T | None:
        return next(iter(self.select(f"{clause} LIMIT 1", *parameters)), None)

    def insert(self, record: T, conflict: str = "ABORT") -> bool:
        names = ", ".join(f'"{column}"' for column in self._columns)
        values = [cell(getattr(record, column)) for column in self._columns]
        sql = f"INSERT OR {conflict} INTO {self._name} ({names}) VALUES ({','.join('?' * len(values))})"
        return self._database.run(sql, *values).rowcount > 0

    def update(self, record_id: str, changes: Mapping[str, Any]) -> None:
        assignments = ", ".join(f'"{column}" = ?' for column in changes)
        sql = f"UPDATE {self._name} SET {assignments} WHERE id = ?"
        self._database.run(sql, *map(cell, changes.values()), record_id)

    def _record(self, row: tuple[Any, ...]) -> T:
        values = list(row)
        if bytes in map(type, row):
            values = list(map(from_cell, row))
        for at, decode in self._json.items():
            if values[at] is not None:
                values[at] = decode(jsonio.loads(values[at]))
        for at in self._flags:
            values[at] = bool(values[at])
        return self._kind(*values)


def cell(value: Any) -> Any:
    """SQLite's text cannot hold a lone surrogate, which prompts and paths may have. Such text is kept as bytes."""
    if isinstance(value, _PLAIN):
        return value
    if not isinstance(value, str):
        return jsonio.dumps(value).decode()
    try:
        value.encode()
    except UnicodeEncodeError:
        return jsonio.encode(value)
    return value


def from_cell(value: Any) -> Any:
    """The text that `cell` had to keep as bytes, and any other value as it is."""
    return jsonio.decode(value) if type(value) is bytes else value


def next_number(database: Database, counter: str) -> int:
    """Never the same twice, even after the newest rows were deleted. Call it inside a transaction."""
    number = current_number(database, counter) + 1
    database.run("INSERT OR REPLACE INTO counters (name, value) VALUES (?, ?)", counter, number)
    return number


def current_number(database: Database, counter: str) -> int:
    return int(database.value("SELECT value FROM counters WHERE name = ?", counter) or 0)
