"""The end of a stored request, at a cost that does not grow with the conversation before it."""

from typing import Any

from ctxproxy.store.contents import Contents, decoded_row, linked_rows
from ctxproxy.store.database import Database


class Endings(Contents):
    """Gives values whose chained lists, the messages among them, are cut to their last `most` items."""

    def __init__(self, database: Database, most: int) -> None:
        super().__init__(database)
        self._most = most

    def _chain(self, last: int, rows: dict[int, Any]) -> list[Any]:
        links = self._database.run(
            "WITH RECURSIVE chain(id) AS"
            " (VALUES (?) UNION ALL SELECT previous FROM contents JOIN chain USING (id) LIMIT ?)"
            " SELECT previous, links, data FROM chain JOIN contents USING (id) ORDER BY id",
            last,
            self._most,
        ).fetchall()
        if not links or (len(links) < self._most and links[0][0] is not None):
            return super()._chain(last, rows)  # It reports the gap.
        rows.update(self._fetch([row for _, each, _ in links for row in linked_rows(None, each) if row not in rows]))
        return [self._unpack(decoded_row(data), rows) for _, _, data in links]
