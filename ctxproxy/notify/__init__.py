"""Alert channels."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctxproxy.actions.app import App
from ctxproxy.actions.network import Network


@contextmanager
def attached(app: App, network: Network) -> Iterator[None]:
    """Held for as long as a proxy runs."""
    yield
