"""Time travel for any coding agent."""
