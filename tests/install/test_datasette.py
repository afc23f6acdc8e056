import json
import subprocess

import pytest

from ctxproxy.store.views import VIEWS
from tests.support.installing import installed_apart

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]


@pytest.fixture
def datasette(tmp_path):
    """Before `live`, which unsets the CA variables that an installer may need."""
    return installed_apart(tmp_path / "datasette", "datasette") / "datasette"


def test_every_view_opens_in_datasette_while_the_proxy_runs(datasette, live):
    live.writing_turns(live.start(), "a", "b")

    def page(path):
        return subprocess.check_output([datasette, live.state / "store.db", "--get", path], text=True)

    for name in VIEWS:
        assert json.loads(page(f"/store/{name}.json?_shape=array"))
    assert "Write b." in page("/store/v_turns")
