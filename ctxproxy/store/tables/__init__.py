"""A record and its queries for each table."""
