"""store.db, which holds all but the snapshots."""

from ctxproxy.sqlite.file import SqliteFile
from ctxproxy.store import migrations
from ctxproxy.store.markers import Markers
from ctxproxy.store.views import VIEWS

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes a list of any length as one parameter, which `rows.cell` turns into JSON."""


class Database(SqliteFile):
    schema = migrations

    def migrate(self, version: int) -> None:
        if version == 0:
            # If this file replaces another, the rewinds recorded there are gone.
            Markers(self.path.with_name("spliced")).lose_all()
        # The views are made anew, so that a migration is free to change the tables under them.
        for name in VIEWS:
            self.run(f"DROP VIEW IF EXISTS {name}")
        super().migrate(version)
        for name, sql in VIEWS.items():
            self.run(f"CREATE VIEW {name} AS {sql}")
