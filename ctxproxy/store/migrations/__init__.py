"""The schema of store.db. `ctxproxy.sqlite.migrations` says how to add to it."""
