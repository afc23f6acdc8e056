import pytest

from tests.repository.kit import Repo, settle_home


@pytest.fixture
def bare_repo(live, monkeypatch):
    """A project that is no repository yet."""
    settle_home(live.home, monkeypatch)
    return Repo(live)


@pytest.fixture
def repo(bare_repo):
    bare_repo.person("git init -q; git add -A; git commit -qm base")
    return bare_repo


@pytest.fixture
def cloned(repo):
    """With a remote, `origin`, that main tracks."""
    repo.person("git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main")
    return repo
