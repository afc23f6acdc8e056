"""What the page asks for again and again: whether anything has changed, and the list of sessions."""

from typing import TypedDict

from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import is_working
from ctxproxy.reports import listings
from ctxproxy.reports.timeline import SessionOverview
from ctxproxy.state.presence import Presence
from ctxproxy.store import Store
from ctxproxy.store.tables.activity import store_stamp

_WATCHED_SESSIONS = 20


class NewAlert(listings.AlertInfo):
    elsewhere: str | None
    """Its folder, if that is not the page's."""


class Pulse(TypedDict):
    stamp: str
    """Differs whenever the page has something new to draw."""
    latest: str | None
    """The newest session of this folder."""
    alerts_after: int
    alerts: list[NewAlert]


class Overview(TypedDict):
    dir: str
    total: int
    sessions: list[SessionOverview]


def pulse_json(store: Store, presence: Presence, workspace: str, alerts_after: int | None) -> Pulse:
    stamp = store_stamp(store.database)
    # A proxy that is killed writes nothing, and yet its session stops working.
    working = [each.id for each in store.sessions.recent(None, _WATCHED_SESSIONS) if is_working(store, presence, each)]
    newest = store.alerts.newest_seq()
    seen = newest if alerts_after is None else alerts_after
    folders = {each.workspace for each in store.sessions.recent(None)} | {workspace} if seen < newest else set()
    raised = [each for folder in folders for each in store.alerts.of(folder, seen) if each.seq <= newest]
    return {
        "stamp": "-".join([stamp, *working]),
        "latest": next((each.id for each in store.sessions.recent(workspace, 1)), None),
        "alerts_after": newest,
        "alerts": [
            {**listings.alert_json(store, each), "elsewhere": None if each.workspace == workspace else each.workspace}
            for each in sorted(raised, key=lambda each: each.seq)
        ],
    }


def nearest_first(store: Store, workspace: str) -> list[Session]:
    """Every session, with this folder's and their forks at the top."""
    recent = store.sessions.recent(None)
    here = {each.id for each in recent if each.workspace == workspace}
    return sorted(recent, key=lambda each: each.id not in here and each.forked_from not in here)
