"""Bringing a session to an agent: as a saved session of its own, and at its start."""
