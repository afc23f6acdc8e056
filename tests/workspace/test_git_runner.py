from ctxproxy.workspace.git_runner import git_output, run_git


def test_no_hook_or_fsmonitor_runs_and_status_leaves_the_index_alone(plain):
    plain.write("f")
    plain.commit_all()
    for name in ("reference-transaction", "monitor"):
        plain.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {plain / name}\n", 0o755)
    plain.git("config", "core.fsmonitor", ".git/hooks/monitor")
    plain.write("f")
    index = (plain / ".git/index").stat()
    assert git_output(plain.root, "update-ref", "--stdin", stdin=b"create refs/heads/new HEAD\n") == b""
    assert git_output(plain.root, "status", "--porcelain") == b""
    assert (plain / ".git/index").stat().st_ino == index.st_ino
    plain.git("branch", "by-hand")
    assert b"reference-transaction" in plain.git("status") and (plain / "monitor").exists()


def test_inherited_variables_do_not_choose_the_repository(plain, tmp_path, monkeypatch):
    plain.write("f")
    plain.commit_all()
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert git_output(plain.root, "ls-files") == b"f\n"
    assert run_git(plain.root, "ls-files", env={"GIT_INDEX_FILE": str(tmp_path / "index")}) == (0, b"", "")


def test_a_failure_is_a_result(plain, monkeypatch):
    assert "nonsense" in run_git(plain.root, "nonsense").stderr
    assert git_output(plain.root, "nonsense") is None
    monkeypatch.setenv("PATH", "")
    assert run_git(plain.root, "version").status < 0
