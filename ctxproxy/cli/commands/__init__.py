"""One file per command. `NAME.py` defines `NAME_command`, whose docstring is its help, and `PANELS` lists it."""

STARTING = ("run", "resume", "shell-init", "serve", "env", "mcp", "ui", "doctor", "demo")
"""These start a program or set up a shell. Every other command is also a chat command."""
PANELS = {
    "Starting": STARTING,
    "Looking": ("sessions", "log", "frames", "ops", "show", "diff", "blame", "bisect", "play", "search"),
    "The context": ("context", "bloat", "evict", "trim", "alerts", "status"),
    "Going back": ("rewind", "revert", "undo", "redo", "mark", "replay", "fork", "compare", "pick"),
    "Keeping": ("export", "import", "rm", "gc"),
}
NAMES = [name for names in PANELS.values() for name in names]
