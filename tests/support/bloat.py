"""A session with one large read in it."""

import json

from ctxproxy.testing.model import Say, read
from tests.support.project import BIG_LOG, eventually

RATES = {"input": 4, "output": 20, "cache_read": 0.4, "cache_write": 5}
_AUTOMATIC = RATES | {"cache_write": RATES["input"]}
PRICED = {
    "CTXPROXY_MODELS": json.dumps({"claude-sonnet-5-6": RATES, "gpt-5.5": _AUTOMATIC, "gemini-3.8-flash": _AUTOMATIC})
}


def reading_the_log(live, name="build.log"):
    """Two turns, of which the second reads the log. Returns the agent."""
    live.write(name, BIG_LOG)
    live.model.on("Read the log.", Say(calls=[read(name)]), Say("It is long."))
    agent = live.start()
    agent.say("Hello.")
    agent.say("Read the log.")
    return agent


def alerts(live):
    return eventually(lambda: live.json("alerts"))
