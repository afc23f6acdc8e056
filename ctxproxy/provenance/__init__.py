"""Which change wrote a line, or broke a check: `blame` and `bisect`."""
