import pytest

from ctxproxy.demo.model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as running:
        yield running
