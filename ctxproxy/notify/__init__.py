"""Alert channels. Each works in a thread of its own, so that none can delay the agent or another channel."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from ctxproxy.network import Network
from ctxproxy.notify.channel import Channel, Outbox, failure_of
from ctxproxy.notify.terminal import Terminal
from ctxproxy.state.app import App
from ctxproxy.store import Alert

_FLUSH_SECONDS = 2.0


@contextmanager
def attached(app: App, network: Network) -> Iterator[None]:
    """Held for as long as a proxy runs. At the end, the channels get a short time for what is still waiting."""
    outboxes = {channel: Outbox(app, channel) for channel in _channels(app, network)}
    app.listeners += [outbox.offer for outbox in outboxes.values()]
    try:
        with ExitStack() as stack:
            for channel, outbox in outboxes.items():
                stack.enter_context(channel.conversing(outbox))
            yield
    finally:
        deadline = time.monotonic() + _FLUSH_SECONDS
        for outbox in outboxes.values():
            app.listeners.remove(outbox.offer)
            outbox.close(deadline)


def try_channels(app: App, network: Network) -> list[tuple[str, str | None]]:
    """Each channel's name, and why its test message failed if it did."""
    alert = Alert("", time.time(), "test", "", "This is a test. Alerts will arrive like this.")

    def attempt(channel: Channel) -> tuple[str, str | None]:
        return channel.name, failure_of(channel.prepare) or failure_of(lambda: channel.send(alert))

    with ThreadPoolExecutor() as threads:
        return list(threads.map(attempt, _channels(app, network)))


def _channels(app: App, network: Network) -> list[Channel]:
    settings = app.settings
    channels: list[Channel] = []
    if settings.terminal_notify and (terminal := Terminal.of_this_process()):
        channels.append(terminal)
    if not (settings.notify or settings.telegram_token or settings.telegram_chat):
        return channels
    # Masking is slow to import, and most proxies never need it.
    from ctxproxy.notify.outgoing import Outgoing
    from ctxproxy.notify.services import Service

    outgoing = Outgoing(app)
    channels += [Service(url, number, outgoing) for number, url in enumerate(settings.notify, 1)]
    if settings.telegram_token or settings.telegram_chat:
        # So is httpx.
        from ctxproxy.notify.telegram import Telegram

        channels.append(Telegram(app, network, outgoing))
    return channels
