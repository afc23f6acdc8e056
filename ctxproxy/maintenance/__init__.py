"""Upkeep of the store: retention, checks and repair."""
