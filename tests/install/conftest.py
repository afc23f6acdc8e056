import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installing import fetch

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The checkout as it would be committed, changes included."""
    copy = tmp_path_factory.mktemp("repository")
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *words], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that this is whole too."""
    folder = tmp_path_factory.mktemp("dist")
    fetch(sys.executable, "-m", "uv", "build", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))
