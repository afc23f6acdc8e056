"""A model that answers from a script, in four wire APIs, and refuses what the real ones refuse.

    with ScriptedModel() as model:
        model.on("List the files.", Say(calls=[shell("ls")]), Say("There are four."))
        ...  # send an agent to model.url
        assert not model.rejections

It judges what the proxy sends upstream, so it shares no parsing with the proxy.
"""

from ctxproxy.testing.model.call import Call
from ctxproxy.testing.model.intents import Intent, edit, read, shell, subagent, tool, write
from ctxproxy.testing.model.script import Say
from ctxproxy.testing.model.server import ScriptedModel

__all__ = ["Call", "Intent", "Say", "ScriptedModel", "edit", "read", "shell", "subagent", "tool", "write"]
