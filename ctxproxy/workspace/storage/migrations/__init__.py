"""The schema of files.db. `ctxproxy.sqlite.migrations` says how to add to it."""
