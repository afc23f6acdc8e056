import random

import pytest

from ctxproxy.workspace import FileSummary, checkout, squash, summarize, unified_diff
from tests.workspace.kit import disk_state, git


def test_one_row_for_each_file(plain):
    plain.reopen(max_file_bytes=100)
    for name in ("edited", "deleted", "to-folder", "grows", "hidden", "back-again", "run"):
        plain.write(name, "a\nb\nc\n")
    with plain.step(changes := []):
        for name in ("edited", "back-again", "passing"):
            plain.write(name, "first try\n")
    with plain.step(changes):
        for name in ("deleted", "to-folder", "passing"):
            (plain / name).unlink()
        files = {"edited": "a\nB\nc\nd", "to-folder/image": "\0", "grows": "x" * 101, "back-again": "a\nb\nc\n"}
        for name, content in (files | {".gitignore": "hidden\n"}).items():
            plain.write(name, content)
        (plain / "run").chmod(0o755)
    assert summarize(plain.store, changes) == [
        FileSummary(".gitignore", "added", 1, 0),
        FileSummary("deleted", "deleted", 0, 3),
        FileSummary("edited", "modified", 2, 1),
        FileSummary("grows", "modified", None, None),
        FileSummary("run", "modified", 0, 0),
        FileSummary("to-folder", "deleted", 0, 3),
        FileSummary("to-folder/image", "added", None, None),
    ]
    assert not {b"passing", b"back-again"} & {change.path for change in squash(changes)}
    assert "Binary files /dev/null and b/to-folder/image differ\n" in unified_diff(plain.store, changes)


@pytest.mark.parametrize("seed", range(5))
def test_git_applies_our_patches(plain, tmp_path, seed):
    rng = random.Random(seed)

    def line():
        return rng.choice(["\n", "}\n", "crlf\r\n", "form\ffeed\n", *[f"é {rng.randrange(3000)}\n"] * 4])

    names = ["plain", "with space", 'quo"te', "new\nline", "公共", "d/long"]
    texts = {name: [line() for _ in range(2000 if name == "d/long" else rng.randrange(30))] for name in names}
    for name, lines in texts.items():
        plain.write(name, "".join(lines), mode=0o644)
    for name in ("deleted", "to-link"):
        plain.write(name, mode=0o644)
    checkout(plain.store, plain.snapshot(), tmp_path / "copy")
    with plain.step(changes := []):
        for name, lines in texts.items():
            for _ in range(1 + len(lines) // 20):
                place = rng.randint(0, len(lines))
                lines[place : place + rng.randrange(3)] = [line() for _ in range(rng.randrange(3))]
            plain.write(name, "".join(lines) + rng.choice(["", "no end"]))
        (plain / "plain").chmod(0o755)
        (plain / "deleted").unlink()
        (plain / "to-link").unlink()
        (plain / "to-link").symlink_to("plain")
        plain.write("empty", "")
    git(tmp_path / "copy", "apply", "--whitespace=nowarn", stdin=unified_diff(plain.store, changes).encode())
    assert disk_state(tmp_path / "copy") == plain.state()


def test_a_very_long_file_with_every_other_line_changed(plain):
    plain.write("lock", "".join(f"{number}\n" for number in range(40_000)))
    with plain.step(changes := []):
        plain.write("lock", "".join(f"{number}{'x' * (number % 2)}\n" for number in range(40_000)))
    assert summarize(plain.store, changes) == [FileSummary("lock", "modified", 20_000, 20_000)]
