"""Which ignored files a tool makes again by itself, and which may be someone's results."""

import os

_PATH_BOUND_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
"""pytest's bytecode, for one, would go on naming the original's files."""

_CACHES = _PATH_BOUND_CACHES | {
    *(".cache", ".hypothesis", ".tox", ".nox", ".eggs", ".coverage", "htmlcov", ".nyc_output", ".eslintcache"),
    *(".next", ".nuxt", ".svelte-kit", ".turbo", ".vite", ".parcel-cache", ".sass-cache", ".gradle", ".DS_Store"),
}
_CACHE_ENDINGS = (".pyc", ".pyo", ".o", ".class", ".egg-info", ".tsbuildinfo", "-shm", ".pid", ".swp")


def is_never_copied(name: str) -> bool:
    """With a copy of its .pid file, stopping a server in the fork would stop the original's."""
    return name in _PATH_BOUND_CACHES or name.endswith(".pid")


def is_virtualenv(path: str) -> bool:
    return os.path.isfile(f"{path}/pyvenv.cfg") or os.path.isdir(f"{path}/conda-meta")


def holds_dependencies(path: str) -> bool:
    return os.path.basename(path) == "node_modules" or is_virtualenv(path)


def is_remade(path: str) -> bool:
    """A cache, or installed packages. A build folder is neither, since people put results there too."""
    name = os.path.basename(path)
    if name in _CACHES or name.endswith(_CACHE_ENDINGS):
        return True
    return os.path.isdir(path) and (holds_dependencies(path) or os.path.isfile(f"{path}/CACHEDIR.TAG"))
