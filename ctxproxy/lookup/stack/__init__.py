"""What the agent's own tools need to know: who calls, which marks are open, and what can be recalled."""
