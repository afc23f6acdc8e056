"""Writing a conversation as a new saved session of an agent, in the agent's own format."""
