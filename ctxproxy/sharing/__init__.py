"""Moving a session to another machine: as a file that can be imported, or as Markdown."""
