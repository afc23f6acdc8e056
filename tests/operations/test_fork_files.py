"""A fork runs as the original does, writes nothing there, and is not removed with results in it."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ctxproxy.operations.fork_files.cloning import clone
from ctxproxy.operations.fork_files.path_map import PathMap
from tests.operations.forking import fork, sh


def refusal(live, name="fork-1"):
    return " ".join(live.ctx("rm", name, "--yes", status=1).stderr.split())


def test_ignored_and_large_files_come_along_as_copies(repo):
    repo.settings["CTXPROXY_MAX_FILE_BYTES"] = "1000"
    files = {".env": "KEY=1\n", "node_modules/a/index.js": f"get('{repo.dir}')", "out/x": "x", "big.bin": "b" * 2000}
    for path, content in files.items():
        repo.write(path, content)
    repo.write("src/__pycache__/lib.pyc", "stale")
    repo.write("build/server.pid", "1")
    os.mkfifo(repo.dir / "out/pipe")
    folder = fork(repo)
    assert {path: (folder / path).read_text() for path in files} == files
    assert [(folder / each).exists() for each in ("src/__pycache__/lib.pyc", "build/server.pid")] == [False, False]
    assert (folder / "out/x").stat().st_mtime < (folder / "app.py").stat().st_mtime
    for path in files:
        with (folder / path).open("a") as file:
            file.write("changed")
    assert {path: repo.read(path) for path in files} == files


def test_links_and_local_settings_lead_into_the_fork_and_do_not_come_back(repo):
    repo.write("packages/ui/index.js", "ui")
    repo.write("../shared/data", "shared")
    repo.write(".env", f"DB=sqlite:///{repo.dir}/dev.db\nOTHER={repo.dir}-2/x\n")
    repo.write("node_modules/.bin/tool", f'export NODE_PATH="{repo.dir}/node_modules"\n')
    links = {"node_modules/ui": "../packages/ui", "node_modules/abs": repo.dir / "packages/ui"}
    links |= {"tracked": repo.dir / "packages/ui", "roundabout": "../app/packages/ui"}
    for name, target in (links | {"outside": "../shared"}).items():
        (repo.dir / name).symlink_to(target)
    repo.commit()
    folder = fork(repo)
    assert {(folder / name).resolve() for name in links} == {folder / "packages/ui"}
    assert (folder / "outside/data").read_text() == "shared"
    assert (folder / ".env").read_text() == f"DB=sqlite:///{folder}/dev.db\nOTHER={repo.dir}-2/x\n"
    assert str(folder) in (folder / "node_modules/.bin/tool").read_text()
    assert repo.git("status", "--short", cwd=folder) == repo.git("status", "--short")
    fork(repo)
    assert repo.json("compare", "--diff") == []
    assert repo.json("pick", "fork-1", "--yes")["files"] == []
    repo.ctx("rm", "fork-1", "--yes")


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("/app /app/x '/app' file:///app/x cc -I/app/h", "/fork /fork/x '/fork' file:///fork/x cc -I/fork/h"),
        *((each, each) for each in ("./app", "/srv/app", "/apple", "/app.old", "http://app/", "${ROOT}/app", "\0/app")),
    ],
)
def test_only_the_whole_path_is_rewritten(text, moved):
    assert PathMap({"/app": "/fork"}).text(text.encode()) == moved.encode()


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@pytest.mark.parametrize("name", ["dev.db", "node_modules/dev.db"])
@pytest.mark.slow
def test_a_database_in_use_arrives_sound_with_what_is_committed(repo, journal, name):
    (repo.dir / "node_modules").mkdir()
    script = (
        f"import sqlite3; db = sqlite3.connect('{name}', isolation_level=None); db.executescript('PRAGMA journal_mode ="
        f" {journal}; CREATE TABLE t (x); INSERT INTO t VALUES (1)'); db.execute('BEGIN');"
        " db.execute('INSERT INTO t VALUES (2)'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=repo.dir, **pipes) as writer:
        writer.stdout.readline()
        folder = fork(repo)
        writer.communicate(b"\n")
    with closing(sqlite3.connect(folder / name)) as copy:
        assert copy.execute("SELECT x FROM t").fetchall() == [(1,)]
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    repo.ctx("rm", "fork-1", "--yes")


@pytest.mark.parametrize("ref", [(), ("1",)], ids=["now", "earlier"])
def test_git_status_is_the_originals_in_a_sparse_checkout(repo, ref):
    repo.write("docs/guide.md", "guide")
    repo.commit()
    repo.git("sparse-checkout", "set", "src")
    repo.write("app.py", "changed")
    (repo.dir / "notes.txt").unlink()
    if not ref:
        repo.git("add", "app.py")
    folder = fork(repo, *ref)
    expected = repo.git("status", "--short").replace("?? a.txt\n" if ref else "\0", "")
    assert (repo.git("status", "--short", cwd=folder), (folder / "docs").exists()) == (expected, False)
    repo.git("sparse-checkout", "add", "docs", cwd=folder)
    assert ((folder / "docs/guide.md").exists(), (repo.dir / "docs").exists()) == (True, False)


def add_submodule(repo):
    repo.write("../lib/lib.txt", "one")
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "One"]):
        repo.git(*words, cwd=repo.root / "lib")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo.root / "lib"), "lib")
    repo.commit()


@pytest.mark.slow
def test_submodules_and_nested_repositories_are_the_forks_own(repo):
    add_submodule(repo)
    repo.git("clone", "-q", str(repo.root / "lib"), "out/nested")
    folder = fork(repo)
    for words in (["status", "--short"], ["submodule", "status"]):
        assert repo.git(*words, cwd=folder) == repo.git(*words)
    repo.git("submodule", "update", "--init", cwd=folder)
    repo.ctx("rm", "fork-1", "--dry-run")
    for inner in ("lib", "out/nested"):
        repo.git("commit", "-q", "--allow-empty", "-m", "Two", cwd=folder / inner)
        assert repo.git("rev-parse", "--show-toplevel", cwd=folder / inner).strip() == str(folder / inner)
        assert repo.git("log", "--all", "--format=%s", cwd=repo.dir / inner) == "One\n"
    (folder / "lib/lib.txt").write_text("edited")
    assert "commits in lib, commits in out/nested, lib/lib.txt." in refusal(repo)
    repo.ctx("rm", "fork-1", "--yes", "--force")
    assert (repo.git("status", "--short"), len(repo.git("worktree", "list").splitlines())) == ("?? a.txt\n", 1)


@pytest.mark.slow
def test_a_fork_of_the_past_has_the_submodules_commit_of_then_and_later_packages_but_no_later_results(repo):
    add_submodule(repo)
    repo.writing_turns(repo.start(), "a")
    for path in ("lib/lib.txt", "node_modules/a.js", "out/later", "build/later"):
        repo.write(path, "later")
    repo.git("commit", "-qam", "Two", cwd=repo.dir / "lib")
    repo.commit()
    folder = fork(repo, "1")
    assert repo.git("status", "--short", cwd=folder) == ""
    assert [(folder / each).exists() for each in ("node_modules/a.js", "out", "build")] == [True, False, False]


def test_a_repository_with_no_commit_is_copied(live):
    live.git("init", "-q")
    live.git("add", "app.py")
    assert live.git("status", "--short", cwd=fork(live)) == live.git("status", "--short")
    live.ctx("rm", "fork-1", "--yes")


def test_what_rules_above_the_workspace_ignore_stays_ignored_in_the_fork(repo):
    repo.write("src/node_modules/a.js", "a")
    repo.writing_turns(repo.start(repo.dir / "src"), "a")
    folder = fork(repo, cwd=repo.dir / "src")
    assert (folder / "node_modules/a.js").exists()
    (folder / "node_modules/b.js").write_text("b")
    assert repo.json("compare", cwd=repo.dir / "src")[0]["files"] == []


@pytest.mark.parametrize(
    ("settings", "copied"),
    [
        ({"FORK_SKIP": "./out/, *.big"}, [".env", "node_modules/a.js"]),
        ({"FORK_SKIP": "*", "FORK_COPY": "./.env,ROOT/node_modules/*.js"}, [".env", "node_modules/a.js"]),
        ({"FORK_SKIP": "*", "FORK_COPY": "."}, [".env", "node_modules/a.js", "node_modules/b.big", "out/x"]),
        ({"EXCLUDE": "ROOT/out"}, [".env", "node_modules/a.js", "node_modules/b.big"]),
    ],
)
@pytest.mark.slow
def test_settings_choose_what_is_copied(repo, settings, copied):
    repo.settings |= {f"CTXPROXY_{name}": value.replace("ROOT", str(repo.dir)) for name, value in settings.items()}
    files = [".env", "node_modules/a.js", "node_modules/b.big", "out/x"]
    for path in files:
        repo.write(path, "x")
    folder = fork(repo)
    assert [path for path in files if (folder / path).exists()] == copied
    assert repo.git("status", "--short", cwd=folder) == "?? a.txt\n"


def test_a_fork_that_cannot_be_made_says_why_and_leaves_nothing(repo):
    repo.write("out/huge", "")
    os.truncate(repo.dir / "out/huge", shutil.disk_usage(repo.dir).free * 2)
    repo.writing_turns(repo.start(), "a")
    assert "fork_copy names ../x" in repo.ctx("fork", status=1, env={"CTXPROXY_FORK_COPY": "../x"}).stderr
    if not clone(str(repo.dir / "app.py"), str(repo.root / "clone")):
        assert "`fork_skip`" in repo.ctx("fork", status=1).stderr
    assert (list((repo.state / "forks").iterdir()), len(repo.git("worktree", "list").splitlines())) == ([], 1)


def test_a_fork_of_an_import_gets_nothing_of_this_machine(repo):
    repo.write("node_modules/a.js", "mine")
    repo.writing_turns(repo.start(), "a")
    repo.ctx("export", repo.root / "a.ctx")
    repo.write(".env", "secret")
    imported = json.loads(repo.ctx("import", "--json", repo.root / "a.ctx").stdout)["session"]
    folder = fork(repo, "--session", imported, env={"CTXPROXY_FORK_COPY": "."})
    assert [(folder / each).exists() for each in ("a.txt", ".env", "node_modules/a.js")] == [True, False, False]


@pytest.mark.parametrize("path", ["run.log", "out/new.csv", "out/old.csv", "build/deep/report", "big.log", ".env"])
@pytest.mark.slow
def test_rm_refuses_a_result_in_an_ignored_file_until_the_original_has_it(repo, path):
    repo.settings |= {"CTXPROXY_MAX_FILE_BYTES": "1000", "CTXPROXY_MAX_IGNORED_FILE_BYTES": "1000"}
    for each in ("out/old.csv", "build/old", ".env"):
        repo.write(each, "old")
    folder = fork(repo)
    result = "new" * (1000 if path == "big.log" else 1)
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(result)
    repo.git("switch", "-qc", "kept", cwd=folder)
    assert f"nowhere else: {path}." in refusal(repo)
    repo.ctx("pick", "fork-1", "--yes")
    if not (repo.dir / path).exists() or repo.read(path) != result:
        assert f"nowhere else: {path}." in refusal(repo)
        repo.write(path, result)
    repo.ctx("rm", "fork-1", "--yes")
    assert not folder.exists()


def test_rm_counts_neither_unchanged_copies_nor_caches(repo):
    for path in ("out/old.csv", "build/old", ".env", "run.log", "node_modules/a.js"):
        repo.write(path, "old")
    folder = fork(repo)
    for path in ("out/old.csv", "build/old", ".env"):
        repo.write(path, "the original has gone on")
    sh(
        repo,
        "rm run.log; mkdir src/__pycache__ out/.cache; touch src/__pycache__/a.pyc out/.cache/a node_modules/b",
        folder,
    )
    repo.ctx("rm", "fork-1", "--yes")
    assert (folder.exists(), list((repo.state / "fork-data").iterdir())) == (False, [])


def test_a_fork_of_the_past_has_the_small_ignored_files_of_then(repo):
    repo.write(".env", "then")
    repo.writing_turns(repo.start(), "a")
    repo.write(".env", "now")
    assert (fork(repo, "1") / ".env").read_text() == "then"
