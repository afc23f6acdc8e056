"""Whose change is it: the agent's, another session's or the person's."""
