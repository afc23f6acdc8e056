"""The git state of a workspace: reading it, storing it, and moving it back."""
