"""What the page asks for again and again: whether anything has changed, and the list of sessions."""

from ctxproxy.history.model import Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.costs import total_cost
from ctxproxy.lookup.sessions import is_working
from ctxproxy.lookup.sizes import size_after
from ctxproxy.reports import listings
from ctxproxy.reports.timeline import title_of
from ctxproxy.store.tables.activity import session_stamp, store_stamp
from ctxproxy.store.tables.billed import billed_in_session
from ctxproxy.web.asking import Asked, Site

_WATCHED_SESSIONS = 20


def pulse(asked: Asked) -> Json:
    app, site, store = asked.app, asked.site, asked.app.store
    stamp = store_stamp(store.database)
    if stamp != site.stamp:
        # Another process may have deleted nodes that this one remembers.
        store.nodes.forget()
        site.stamp = stamp
    # A proxy that is killed writes nothing, and yet its session stops working.
    working = [
        each.id for each in store.sessions.recent(None, _WATCHED_SESSIONS) if is_working(app.store, app.presence, each)
    ]
    newest = store.alerts.newest_seq()
    seen = asked.number("alerts_after", newest)
    folders = {each.workspace for each in store.sessions.recent(None)} | {site.workspace} if seen < newest else set()
    alerts = [each for folder in folders for each in store.alerts.of(folder, seen) if each.seq <= newest]
    return {
        "stamp": "-".join([stamp, *working]),
        "latest": next((each.id for each in store.sessions.recent(site.workspace, 1)), None),
        "alerts_after": newest,
        "alerts": [listings.alert_json(app.store, each) for each in sorted(alerts, key=lambda each: each.seq)],
    }


def overview(asked: Asked) -> Json:
    """This folder's sessions come first, and their forks with them."""
    site = asked.site
    recent = site.app.store.sessions.recent(None)
    here = {each.id for each in recent if each.workspace == site.workspace}
    sessions = sorted(recent, key=lambda each: each.id not in here and each.forked_from not in here)
    rows = [_row(site, session) for session in asked.page(sessions)]
    return {"dir": site.workspace, "total": len(sessions), "sessions": rows}


def _row(site: Site, session: Session) -> Json:
    app, store = site.app, site.app.store
    source = (session, session_stamp(store.database, session.id), store.rules.operations(session.id))
    known = site.overviews.get(session.id)
    if known is None or known[0] != source:
        row = listings.session_json(app, session) | {
            "title": title_of(store.nodes.path(session.head) or store.nodes.of_session(session.id)),
            "cost_usd": total_cost(app.prices, billed_in_session(store.database, session.id)),
            "next_context_tokens": size_after(app.store, session, session.head),
        }
        known = site.overviews[session.id] = source, row
    return known[1] | {"state": "working" if is_working(app.store, app.presence, session) else "idle"}
