class CtxproxyError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""


class UsageError(CtxproxyError, ValueError):
    """A request that contradicts itself, or is out of range. It is raised before anything is looked up."""

    status = 2
    """The command line's exit status."""
