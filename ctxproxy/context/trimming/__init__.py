"""Trimming: which old tool outputs may become stubs, and when that pays. Pure functions, with no store."""
