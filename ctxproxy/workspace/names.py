"""What a name says about a file or folder: a version control store, a tool's product, a log, a secret."""

import os
import re
from collections.abc import Collection

from ctxproxy.workspace.model import parents, split


def _set(names: str) -> frozenset[bytes]:
    return frozenset(names.encode().split())


_STORE_FOLDERS = _set(".git .hg .svn .jj .sl .bzr _darcs .pijul _MTN .bk .plastic $tf .dolt")
_FOSSIL = re.compile(rb"(\.fslckout|_FOSSIL_|.+\.fossil)(-wal|-shm|-journal)?", re.DOTALL)
STORE_ENDINGS = (*_STORE_FOLDERS, b"CVS", b".fslckout", b"_FOSSIL_", b".fossil", b"-wal", b"-shm", b"-journal")
_CVS_FILES = _set("Entries Entries.Log Entries.Static Root Repository Tag")

_GENERATED_FOLDERS = _set(
    """
    node_modules bower_components jspm_packages .pnpm-store .yarn .npm vendor Pods Carthage deps elm-stuff .bundle
    .venv venv site-packages __pypackages__ .eggs .tox .nox .pixi .conda .direnv .terraform .terragrunt-cache
    target dist build _build .build obj _site dist-newstyle .stack-work DerivedData CMakeFiles zig-out storybook-static
    .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .turbo .vite .serverless cdk.out .aws-sam
    .gradle .cxx .dart_tool .bloop .metals .vs __pycache__ .hypothesis cache coverage htmlcov .nyc_output
    """
)
_GENERATED_FOLDER = re.compile(rb"\..*cache|.*\.(egg-info|dist-info|dSYM)|(cmake-build|bazel)-.*", re.DOTALL)
_GENERATED_FILE = re.compile(
    rb".*\.(py[cod]|o|obj|a|lo|la|so(\.[0-9.]+)?|dylib|dll|exe|pdb|class|beam|elc|hi|rlib|gcda|gcno|(js|css)\.map"
    rb"|tsbuildinfo|sw[nop]|pid)|\.DS_Store|Thumbs\.db|\.coverage(\..*)?|\..*cache",
    re.DOTALL,
)
# Files by which a folder of any name shows what it is.
_GENERATED_MARKS = _set("pyvenv.cfg CACHEDIR.TAG conda-meta")
_BUILD_MARKS = _set("CMakeCache.txt .ninja_log")
_SERVER_MARKS = _set("PG_VERSION ibdata1 WiredTiger")

_SECRET = re.compile(rb"\.env.*|\.dev\.vars|.*\.(env|pem|key|tfvars|tfstate)|.*(secret|credential).*", re.I | re.DOTALL)
_DATABASE = re.compile(rb".*\.(db|db3|sqlite3?|duckdb)", re.I | re.DOTALL)
_LOG = re.compile(rb"(.*/)?(logs?/.*|[^/]*\.(log(\.[^/]*)?|out|err))", re.I | re.DOTALL)


def is_store(folder: bytes, name: bytes) -> bool:
    """Whether this entry of a folder on the disk belongs to a version control system."""
    if not name.endswith(STORE_ENDINGS):
        return False
    if name == b"CVS":
        return os.path.lexists(folder + b"/CVS/Repository")
    return name in _STORE_FOLDERS or bool(_FOSSIL.fullmatch(name))


def store_of(path: bytes) -> bytes | None:
    """The store that this path is, or lies in. Snapshots of an earlier release hold their files."""
    folder, name = split(path)
    if name in _CVS_FILES and split(folder)[1] == b"CVS":
        return folder
    if _FOSSIL.fullmatch(name):
        return path
    return next((each for each in (path, *parents(path)) if split(each)[1] in _STORE_FOLDERS), None)


def is_generated(name: bytes, is_dir: bool) -> bool:
    """Dependencies, build products and caches. It is asked only where something is ignored."""
    if is_dir:
        return name in _GENERATED_FOLDERS or bool(_GENERATED_FOLDER.fullmatch(name))
    return bool(_GENERATED_FILE.fullmatch(name))


def marks_generated(names: Collection[bytes]) -> bool:
    return any(mark in names for mark in _GENERATED_MARKS)


def marks_build(names: Collection[bytes]) -> bool:
    """A build may also run among the sources, so this counts only in an ignored folder."""
    return any(mark in names for mark in _BUILD_MARKS)


def marks_server_data(names: Collection[bytes]) -> bool:
    """The files of PostgreSQL, MySQL, MongoDB, LevelDB or RocksDB. Restoring only the small ones would ruin them."""
    return any(mark in names for mark in _SERVER_MARKS) or (b"CURRENT" in names and b"LOCK" in names)


def is_secret(name: bytes) -> bool:
    return bool(_SECRET.fullmatch(name))


def is_database(name: bytes) -> bool:
    return bool(_DATABASE.fullmatch(name))


def is_log(path: bytes) -> bool:
    return bool(_LOG.fullmatch(path))
