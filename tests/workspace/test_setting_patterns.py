"""`include` and `exclude` as people type them, and which paths may leave the machine."""

import os

import pytest

FILES = {"private/key", "src/private/key", "src/a.pem", "#notes", "app/[id]/page", "f"}
TOP = {"private/key"}


@pytest.mark.parametrize(
    ("typed", "excluded"),
    [
        *((each, TOP) for each in ("./private/", "./private", ".//private//", "private/.", "./private/*", "/private")),
        *(
            (each, TOP)
            for each in ("ROOT/private/", "ROOT/private/**", "../work/private", "src/../private", "~/link/private")
        ),
        (" private/ ", {"private/key", "src/private/key"}),
        ("./*.pem", set()),
        ("*.{pem, key}", {"src/a.pem"}),
        ("./src/./private", {"src/private/key"}),
        ("#notes", {"#notes"}),
        ("app/[id]/", {"app/[id]/page"}),
        ("key\n!./private/key", {"src/private/key"}),
        ("../elsewhere/private", set()),
        ("./", FILES),
        ("", set()),
    ],
)
def test_exclude_means_what_was_plainly_meant(plain, home, typed, excluded):
    (home / "link").symlink_to(plain.root)
    for name in FILES:
        plain.write(name)
    plain.reopen(exclude=[typed.replace("ROOT", str(plain.root))])
    assert FILES - plain.captured() == excluded


def test_include_leads_into_an_ignored_folder_from_the_dot(plain):
    plain.write(".gitignore", "node_modules/\n")
    plain.write("node_modules/mine/index.js")
    plain.write("node_modules/other/index.js")
    plain.reopen(include=["./node_modules/mine/"])
    assert plain.captured(ignored=True) == {"node_modules/mine/index.js"}


def test_what_is_ignored_or_excluded_now_is_unshareable(plain):
    plain.write(".gitignore", ".env\ndata/\n*.lock\n")
    plain.write("sub/.gitignore", "notes\n")
    for name in ("data/tracked", "a.lock", "private/tracked"):
        plain.write(name)
    plain.commit_all()
    plain.git("add", "-f", "data/tracked", "a.lock")
    plain.reopen(include=[".env"], exclude=["./private/"])
    private = {".env", "gone/.env", "data/deep/gone", "b.lock", "sub/notes", "private/tracked", "private"}
    shared = {"notes", "a.lock", "data/tracked", "gone/f", "sub"}
    assert plain.folder.unshareable(map(os.fsencode, private | shared)) == set(map(os.fsencode, private))
