"""Cheap stamps that change when something is recorded, so that readers know when their caches are stale."""

from ctxproxy.store.database import Database

_CALLS_IN_FLIGHT = 500
"""A call that is still open is taken to be among this many of the newest."""


def store_stamp(database: Database) -> str:
    """Differs once a call has begun or ended, or a session, an operation, a mark or an alert has come or gone."""
    row = database.run(
        "SELECT (SELECT total(value) FROM counters), (SELECT count(*) FROM sessions), (SELECT total(time) FROM marks),"
        " (SELECT count(*) FROM running),"
        " (SELECT total(outcome = 'pending') FROM (SELECT outcome FROM nodes ORDER BY seq DESC LIMIT ?))",
        _CALLS_IN_FLIGHT,
    ).fetchone()
    return "-".join(str(int(figure)) for figure in row)


def session_stamp(database: Database, session_id: str) -> str:
    """Differs once one more of the session's calls has begun or ended."""
    sql = "SELECT count(*), total(outcome = 'pending'), max(seq) FROM nodes WHERE session = ?"
    return "-".join(map(str, database.run(sql, session_id).fetchone()))


def steps_with_changes(database: Database, session_id: str) -> set[str]:
    """The steps during whose tools the folder changed."""
    return set(database.column("SELECT DISTINCT step FROM span_owners WHERE session = ?", session_id))
