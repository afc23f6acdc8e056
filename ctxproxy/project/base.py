"""What the parts of the door share."""

from ctxproxy.state.app import App


class Part:
    def __init__(self, app: App, workspace: str) -> None:
        self._app = app
        self.dir = workspace
