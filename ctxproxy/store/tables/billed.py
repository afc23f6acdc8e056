"""The columns of a frame that its price depends on. They are many times quicker to read than whole frames."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxproxy import jsonio
from ctxproxy.dialects.billing import Billing
from ctxproxy.store.database import Database
from ctxproxy.store.rows import cell, from_cell


class Billed(NamedTuple):
    id: str
    model: str | None
    url: str
    billing: Billing | None
    ended: float | None
    input_tokens: int
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    output_tokens: int | None


def billed_in_session(database: Database, session_id: str) -> list[Billed]:
    return _billed(database, "SELECT id FROM nodes WHERE session = ?", session_id)


def billed_among(database: Database, frame_ids: Sequence[str]) -> list[Billed]:
    return _billed(database, "SELECT value FROM json_each(?)", cell(list(frame_ids)))


def _billed(database: Database, ids: str, parameter: str) -> list[Billed]:
    """Those that reported their usage, in no order."""
    sql = f"SELECT {', '.join(Billed._fields)} FROM frames WHERE input_tokens IS NOT NULL AND id IN ({ids})"
    return [
        Billed(frame, from_cell(model), from_cell(url), billing and Billing.of(jsonio.loads(billing)), *figures)
        for frame, model, url, billing, *figures in database.run(sql, parameter)
    ]
