"""run, resume and shell-init."""

import os
from contextlib import suppress

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import label
from ctxproxy.state.app import App
from ctxproxy.store.damage import STORE_ERRORS


def _enter(app: App, workspace: str) -> None:
    """In a fork, the agent gets the fork's virtualenv and paths in place of the original's."""
    if app.store.markers.is_set(workspace):
        from ctxproxy.operations.fork import environment_in

        # The proxy reports a store that cannot be read.
        with suppress(*STORE_ERRORS):
            os.environ.update(environment_in(app, workspace))


def _only_in_a_fork(imported: Session) -> CtxproxyError:
    return CtxproxyError(
        f"Session {label(imported)} came from an export, so no agent here holds it. Go on from it in a fork:"
        f" `ctxproxy fork --session {label(imported)}`."
    )
