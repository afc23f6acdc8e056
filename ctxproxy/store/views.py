"""SQL views, for reading the store with Datasette or sqlite3."""

VIEWS: dict[str, str] = {}
