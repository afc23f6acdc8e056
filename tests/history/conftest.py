"""Fixtures that several of these files share."""

import pytest


@pytest.fixture
def live_agent(every_api):
    agent = every_api.start()
    every_api.writing_turns(agent, "a", "b", "c")
    return every_api, agent
