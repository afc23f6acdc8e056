"""Moves long prompts out of `nodes`, where each was a second, uncompressed copy."""

from ctxproxy import jsonio
from ctxproxy.store.contents import Contents
from ctxproxy.store.database import Database
from ctxproxy.store.rows import cell
from ctxproxy.store.tables.nodes import text_columns


def migrate(database: Database) -> None:
    database.run("ALTER TABLE nodes ADD text_content INTEGER")
    contents = Contents(database)
    for seq in database.column("SELECT seq FROM nodes WHERE length(CAST(text AS BLOB)) > 1000"):
        text = database.value("SELECT text FROM nodes WHERE seq = ?", seq)
        new = text_columns(contents, jsonio.decode(text) if isinstance(text, bytes) else text)
        database.run("UPDATE nodes SET text = ?, text_content = ? WHERE seq = ?", *map(cell, new.values()), seq)
