"""The agents see the user's ALL_PROXY too, and must still go through ctxproxy."""

import pytest

from tests.support.socks import SocksServer
from tests.support.turns import with_agents

pytestmark = pytest.mark.agents


@with_agents()
def test_calls_are_recorded_and_then_chained(project, model, turns, kind):
    with SocksServer({"model.test": model.port}) as socks:
        project.settings["CTXPROXY_ROUTE"] = project.settings["CTXPROXY_ROUTE"].replace("127.0.0.1", "model.test")
        project.settings["ALL_PROXY"] = f"socks5h://{socks.address}"
        with project.agent(kind) as agent:
            turns.play(agent, "apple")
    assert turns.seen() == turns.logged() == turns.written() == ["apple"]
    assert f"model.test:{model.port}" in socks.seen
