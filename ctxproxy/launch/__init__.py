"""Starting a proxy, for one agent or for many."""
