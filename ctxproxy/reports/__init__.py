"""Read-only questions about what is recorded."""
