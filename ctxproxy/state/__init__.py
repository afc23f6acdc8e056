"""The open state of one process: its stores, and which proxies and tools are running."""
