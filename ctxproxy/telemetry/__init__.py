"""Frames as OpenTelemetry spans."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ctxproxy.state.app import App


@contextmanager
def attached(app: App) -> Iterator[None]:
    """Held for as long as a proxy runs."""
    if not is_wanted(os.environ):
        yield
        return
    from ctxproxy.telemetry.sender import Sender

    sender = Sender(app)
    app.frame_listeners.append(sender.offer)
    try:
        yield
    finally:
        app.frame_listeners.remove(sender.offer)
        sender.close()


def is_wanted(environ: Mapping[str, str]) -> bool:
    endpoint = environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    is_disabled = environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    return bool(endpoint) and not is_disabled and "otlp" in (environ.get("OTEL_TRACES_EXPORTER") or "otlp").lower()
