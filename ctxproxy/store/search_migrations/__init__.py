"""The schema of search.db. `ctxproxy.sqlite.migrations` says how to add to it."""
