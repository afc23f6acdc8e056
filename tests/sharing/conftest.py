import pytest

from ctxproxy.testing.model import ScriptedModel
from tests.sharing.kit import colleague_of, exported, lines_of, record_story
from tests.support.live import Live


@pytest.fixture
def colleague(live):
    other = colleague_of(live)
    yield other
    other.stop()
    other.check_health()


@pytest.fixture(scope="session")
def _story_file(tmp_path_factory):
    with ScriptedModel() as model:
        live = Live(tmp_path_factory.mktemp("story").resolve(), model)
        agent = record_story(live)
        live.ctx("rewind", "3", "--yes", "--note", "Not that way.")
        live.writing_turns(agent, "d")
        live.ctx("evict", "2.1", "--yes")
        live.stop()
        return exported(live, "--all")


@pytest.fixture
def lines(_story_file):
    """Those of a real export, for a test to bend."""
    return lines_of(_story_file)
