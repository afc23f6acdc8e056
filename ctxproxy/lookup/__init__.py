"""Finding sessions, points and sizes. Reports and operations both build on these."""
