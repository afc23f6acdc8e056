"""Alert channels. Each works in a thread of its own, so that none can delay the agent or another channel."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from ctxproxy.network import Network
from ctxproxy.notify.channel import Channel, Outbox, failure_of
from ctxproxy.notify.services import Service
from ctxproxy.notify.terminal import Terminal
from ctxproxy.project import Alert, Project

_FLUSH_SECONDS = 2.0


@contextmanager
def attached(project: Project, network: Network) -> Iterator[None]:
    """Held for as long as a proxy runs. At the end, the channels get a short time for what is still waiting."""
    outboxes = {channel: Outbox(project, channel) for channel in _channels(project, network)}
    try:
        with ExitStack() as stack:
            for channel, outbox in outboxes.items():
                stack.enter_context(project.on_alert(outbox.offer))
                stack.enter_context(channel.running(outbox))
            yield
    finally:
        deadline = time.monotonic() + _FLUSH_SECONDS
        for outbox in outboxes.values():
            outbox.close(deadline)


def try_channels(project: Project, network: Network) -> list[tuple[str, str | None]]:
    """Each channel's name, and why its test message failed if it did."""
    alert = Alert("", time.time(), "test", "", "This is a test. Alerts will arrive like this.")

    def attempt(channel: Channel) -> tuple[str, str | None]:
        return channel.name, failure_of(channel.prepare) or failure_of(lambda: channel.send(alert))

    with ThreadPoolExecutor() as threads:
        return list(threads.map(attempt, _channels(project, network)))


def _channels(project: Project, network: Network) -> list[Channel]:
    settings = project.settings
    channels: list[Channel] = []
    if settings.terminal_notify and (terminal := Terminal.of_this_process()):
        channels.append(terminal)
    if not (settings.notify or settings.telegram_token or settings.telegram_chat):
        return channels
    outgoing = project.outgoing()
    channels += [Service(url, number, outgoing) for number, url in enumerate(settings.notify, 1)]
    if settings.telegram_token or settings.telegram_chat:
        # httpx is slow to import, and most proxies never need it.
        from ctxproxy.notify.telegram import Telegram

        channels.append(Telegram(project, network, outgoing))
    return channels
