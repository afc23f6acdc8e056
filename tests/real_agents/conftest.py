import pytest

from tests.support.agents import AGENTS, VARIANTS
from tests.support.turns import Turns


@pytest.fixture
def turns(project):
    project.commit()
    yield Turns(project)
    project.check_health()


@pytest.fixture
def kind(request):
    """The driver of the agent that the test's parameter names."""
    return (AGENTS | VARIANTS)[request.param]
