"""A schema is a package of numbered files, and `PRAGMA user_version` counts those that have been applied.

To change one, add the next file: `004_name.sql`, or `004_name.py` with a function `migrate(database)`. All that are
due run in one transaction. A released one is never edited.
"""

import sqlite3
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxproxy.sqlite.file import SqliteFile


@cache
def migrations_in(schema: ModuleType) -> list[Path]:
    return sorted(file for file in Path(schema.__path__[0]).glob("[0-9]*") if file.suffix in (".sql", ".py"))


def apply_migrations(database: "SqliteFile", version: int) -> None:
    """Call it inside a transaction."""
    files = migrations_in(database.schema)
    for file in files[version:]:
        if file.suffix == ".py":
            import_module(f"{database.schema.__name__}.{file.stem}").migrate(database)
        else:
            for statement in _statements(file.read_text(encoding="utf-8")):
                database.run(statement)
    database.run(f"PRAGMA user_version = {len(files)}")


def _statements(script: str) -> Iterator[str]:
    """One at a time, because `executescript` would commit the transaction."""
    statement = ""
    for part in script.split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
