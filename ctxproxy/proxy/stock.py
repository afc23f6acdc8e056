"""ctxproxy inside a stock mitmdump or mitmweb. That brings its own CA, port and access control."""

import os
from pathlib import Path

from mitmproxy import ctx

from ctxproxy.config import load_settings
from ctxproxy.network import Network
from ctxproxy.proxy.addons import addons_for, tune
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Client
from ctxproxy.state.app import App
from ctxproxy.workspace import find_root


class Ctxproxy:
    """Records the folder that mitmproxy was started in, or the one that CTXPROXY_WORKSPACE names."""

    def __init__(self) -> None:
        settings = load_settings()
        self._service = Service(App(settings), Network(settings.route, settings.host))
        named = os.environ.get("CTXPROXY_WORKSPACE")
        workspace = Path(named).resolve() if named else find_root(Path.cwd())
        client = self._service.welcome(Client(self._service.id, str(workspace)))
        self.addons = [*addons_for(self._service, lambda _: client), _Closer(self._service)]

    def running(self) -> None:
        tune(ctx.options)


class _Closer:
    def __init__(self, service: Service) -> None:
        self._service = service

    def done(self) -> None:
        self._service.close(agents_ended=False)
