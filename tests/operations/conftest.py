"""Fixtures that several of these files share."""

import pytest

from tests.operations.forking import IGNORED


@pytest.fixture
def repo(live):
    live.write(".gitignore", IGNORED)
    live.commit()
    return live
