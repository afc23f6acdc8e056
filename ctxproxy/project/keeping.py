"""Export, import and upkeep."""

from collections.abc import Iterator

from ctxproxy.authorship.observing import finish_interrupted_restore
from ctxproxy.errors import CtxproxyError
from ctxproxy.project.base import Part
from ctxproxy.workspace import needs_recovery


class Keeping(Part):
    def recover(self) -> Iterator[str]:
        """Finishes each restore that a crash interrupted, and says what became of it."""
        if not (self.settings.home / "files.db").exists():
            return
        try:
            for root in needs_recovery(self._app.files):
                if outcome := finish_interrupted_restore(self._app, str(root)):
                    yield outcome
        except CtxproxyError as error:
            # Only reported: the caller may not need the snapshots, or may be about to repair them.
            yield str(error)
