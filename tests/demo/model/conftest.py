import pytest

from ctxproxy.testing.model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as running:
        yield running
