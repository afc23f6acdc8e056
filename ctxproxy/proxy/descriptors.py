"""The limit on open files. macOS starts at 256, and one `npm install` through the proxy can use that many."""

import resource
from contextlib import suppress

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


def restore_limit() -> None:
    """For the agent, which must find it as the user set it."""
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, _INHERITED)
