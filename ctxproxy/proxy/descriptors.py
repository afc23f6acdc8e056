"""The limit on open files. macOS starts at 256, and one `npm install` through the proxy can use that many."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_WANTED = 10_240
"""The most that every version of macOS allows."""
_INHERITED = resource.getrlimit(resource.RLIMIT_NOFILE)


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < _WANTED:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (_WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED), hard)
            )


@contextmanager
def inherited_limit() -> Iterator[None]:
    """While the agent is started, since it must find the limit as the user set it."""
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, _INHERITED)
    try:
        yield
    finally:
        raise_limit()
