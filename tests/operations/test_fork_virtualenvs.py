"""Python in a fork runs the fork's code, from the fork's virtualenv."""

import os
import sys
from pathlib import Path

import pytest

from tests.operations.forking import fork, sh
from tests.support.project import Project

WHERE = "import shop; print(shop.__file__)"


def stamps(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*") if ".git" not in path.parts}


def virtualenv(live, place, editable="pth"):
    """With the project installed as setuptools does it, and a script."""
    live.write("src/shop/__init__.py", "")
    sh(live, f"{sys.executable} -m venv --without-pip {place}")
    (site,) = place.glob("lib/*/site-packages")
    if editable == "pth":
        (site / "__editable__.shop.pth").write_text(f"{live.dir}/src\n")
    else:
        from setuptools.command.editable_wheel import _finder_template

        finder = _finder_template("shop", {"shop": f"{live.dir}/src/shop"}, {})
        (site / "__editable___shop_finder.py").write_text(finder)
        (site / "__editable__.shop.pth").write_text("import __editable___shop_finder as f; f.install()\n")
    (place / "bin/shop").write_text(f"#!{place}/bin/python\nimport sys; print(sys.prefix)\n{WHERE}\n")
    (place / "bin/shop").chmod(0o755)


@pytest.mark.parametrize(("editable", "home"), [("pth", "forks"), ("finder", "Application Support")])
@pytest.mark.slow
def test_python_in_a_fork_imports_its_code_from_its_virtualenv(repo, editable, home):
    virtualenv(repo, repo.dir / ".venv", editable)
    folder = fork(repo, "--dir", repo.root / home / "one")
    before = stamps(repo.dir)
    expected = [f"{folder}/.venv", f"{folder}/src/shop/__init__.py"]
    assert sh(repo, ".venv/bin/shop", folder).splitlines() == expected
    assert sh(repo, ". .venv/bin/activate && shop", folder).splitlines() == expected
    assert stamps(repo.dir) == before
    inner = fork(repo, "1", cwd=folder)
    assert sh(repo, ".venv/bin/shop", inner).splitlines() == [f"{inner}/.venv", f"{inner}/src/shop/__init__.py"]


@pytest.mark.slow
def test_a_virtualenv_that_is_a_link_or_was_made_through_one(repo):
    (repo.root / "alias").symlink_to(repo.dir)
    virtualenv(repo, repo.root / "env")
    next((repo.root / "env").rglob("*shop.pth")).write_text(f"{repo.root}/alias/src\n")
    (repo.dir / ".venv").symlink_to("../env")
    folder = fork(repo)
    prefix, module = sh(repo, ".venv/bin/shop", folder).splitlines()
    assert (Path(prefix).is_relative_to(repo.state), module) == (True, f"{folder}/src/shop/__init__.py")
    repo.ctx("rm", "fork-1", "--yes")
    assert (Path(prefix).exists(), (repo.root / "env/bin/shop").exists()) == (False, True)


@pytest.mark.parametrize(
    ("place", "editable", "is_active_at_fork"),
    [("app/.venv", "pth", True), ("env", "pth", True), ("env", "pth", False), ("env", "finder", False)],
)
@pytest.mark.slow
def test_the_shells_active_virtualenv_gives_way_to_the_forks(repo, place, editable, is_active_at_fork):
    env = repo.root / place
    virtualenv(repo, env, editable)
    active = {"VIRTUAL_ENV": str(env), "PATH": f"{env}/bin:{os.environ['PATH']}"}
    folder = fork(repo, env=active if is_active_at_fork else {})
    (row,) = repo.json("compare", "--check", "shop", env=active)
    prefix, module = row["check"]["output"].splitlines()
    assert (prefix != str(env), module) == (is_active_at_fork, f"{folder}/src/shop/__init__.py")
    if place == "app/.venv":
        assert Project.ctx(repo, "run", "--", "shop", cwd=folder, env=active).stdout.splitlines() == [prefix, module]
