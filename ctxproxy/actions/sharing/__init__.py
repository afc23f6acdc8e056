"""Moving a session to another machine: as a file that can be imported, or as Markdown."""

IMPORTED = "imported"
"""The `proxy` of a frame that came from a file."""
