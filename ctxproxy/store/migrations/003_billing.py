"""Reads from each stored response what its price depends on."""

from contextlib import suppress

from ctxproxy.errors import CtxproxyError
from ctxproxy.store.contents import Contents
from ctxproxy.store.database import Database
from ctxproxy.store.rows import cell
from ctxproxy.store.tables.frames import billing_in


def migrate(database: Database) -> None:
    database.run("ALTER TABLE frames ADD billing TEXT")
    contents = Contents(database)
    for frame, dialect, response in database.query("SELECT id, dialect, response FROM frames WHERE response"):
        # A damaged response must not keep the store shut. `doctor --store` reports it.
        with suppress(CtxproxyError, LookupError, TypeError, ValueError):
            if billing := billing_in(dialect, contents.get(response)):
                database.run("UPDATE frames SET billing = ? WHERE id = ?", cell(billing), frame)
