"""The facts that the trim policy needs, from the store."""
