"""The latest session's timeline, worked out while the browser is still starting."""

from concurrent.futures import Future, ThreadPoolExecutor

from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import is_working
from ctxproxy.reports.timeline import Timeline, timeline_json
from ctxproxy.state.app import App
from ctxproxy.store.tables.activity import store_stamp


class HeadStart:
    def __init__(self, app: App) -> None:
        self._app = app
        self._begun: tuple[object, Future[Timeline]] | None = None

    def begin(self, session: Session) -> None:
        worker = ThreadPoolExecutor(1)
        self._begun = self._facts(session), worker.submit(timeline_json, self._app, session)
        worker.submit(self._app.store.database.close)
        worker.shutdown(wait=False)

    def timeline(self, session: Session) -> Timeline:
        """What was begun serves the first request alone, and only if nothing has happened since."""
        begun, self._begun = self._begun, None
        if begun and begun[0] == self._facts(session):
            return begun[1].result()
        return timeline_json(self._app, session)

    def _facts(self, session: Session) -> object:
        return session, store_stamp(self._app.store.database), is_working(self._app.store, self._app.presence, session)
