class CtxproxyError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""
