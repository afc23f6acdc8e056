import os

import pytest

from ctxproxy.workspace.snapshots import capture
from tests.workspace.kit import Space


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, so that the developer's git settings play no part."""
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "XDG_CONFIG_HOME"]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return tmp_path / "home"


@pytest.fixture(params=["scan", "watch"])
def space(request, tmp_path):
    space = Space(tmp_path / "work", tmp_path / "state" / "files.db", watch=request.param == "watch")
    yield space
    space.close()


@pytest.fixture
def plain(tmp_path):
    """For tests in which the watcher plays no part."""
    space = Space(tmp_path / "work", tmp_path / "state" / "files.db")
    yield space
    space.close()


@pytest.fixture
def watched(tmp_path):
    space = Space(tmp_path / "work", tmp_path / "state" / "files.db", watch=True)
    if not space.folder.watching:
        pytest.skip("no inotify here")
    yield space
    space.close()


@pytest.fixture
def settled(monkeypatch):
    """Stamps are trusted at once, as they are for files that have rested for two seconds."""
    monkeypatch.setattr(capture, "SETTLE_NS", -(10**9))


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that snapshots read."""
    names, real = [], capture._Reader.read

    def spy(reader, name):
        names.append(os.fsdecode(name))
        real(reader, name)

    monkeypatch.setattr(capture._Reader, "read", spy)
    return names
