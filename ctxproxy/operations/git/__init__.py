"""The repository's part in an operation."""
