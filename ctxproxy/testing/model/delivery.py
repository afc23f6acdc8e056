"""Sends a reply piece by piece, with the delays and faults that the script asks for."""

import asyncio
from collections.abc import Awaitable, Callable

from ctxproxy.testing.model.provider import Outcome


async def deliver(
    outcome: Outcome, delay: float, write: Callable[[bytes], Awaitable[None]], unwanted: Callable[[], bool]
) -> int:
    """Returns how many chunks were sent."""
    chunks, say = outcome.reply.chunks, outcome.say
    await asyncio.sleep(delay)
    for index, chunk in enumerate(chunks):
        if index == len(chunks) - outcome.reply.held_back:
            while say.gate and not say.gate.is_set() and not unwanted():
                await asyncio.sleep(0.005)
            if say.cut:
                return index
        if unwanted():
            outcome.call.disconnected = True
            return index
        await write(chunk)
    return len(chunks)
