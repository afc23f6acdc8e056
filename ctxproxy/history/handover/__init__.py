"""History that one agent made, for another agent or another API."""
