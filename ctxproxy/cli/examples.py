"""What each command's `--help` ends with: lines to type after `ctxproxy`, and what they do."""

EXAMPLES: dict[str, dict[str, str]] = {
    "run": {
        "run -- claude": "Record Claude Code",
        "run --name spike -- codex": "Name the session",
        "run --guard 20000 -- claude": "Keep huge outputs out of the context",
        "run --host localhost:11434 -- ./agent.py": "Record a local model",
    },
    "resume": {
        "resume": "The latest session here",
        "resume spike -- --model opus": "Another, with arguments for its agent",
    },
    "shell-init": {
        'eval "$(ctxproxy shell-init)"': "In ~/.bashrc or ~/.zshrc",
        "ctxproxy shell-init fish | source": "In config.fish",
    },
    "serve": {"serve": "Until Ctrl-C", "serve --port 0": "On a free port, for once"},
    "env": {'eval "$(ctxproxy env)"': "Then start the agent in this shell", "env --json": "For an editor's settings"},
    "doctor": {"doctor": "After an install or an upgrade", "doctor --store": "After a crash or a full disk"},
    "demo": {"demo": "In the terminal", "demo --ui": "Then in the web page"},
    "sessions": {"sessions": "In this workspace", "sessions --all": "Everywhere, forks included"},
    "log": {
        "log": "The current branch",
        "log --all": "Every branch, as a tree",
        "log --session fork-2": "Another session",
    },
    "frames": {"frames": "Each step, with its tool calls", "frames --all --json": "Every call, for a script"},
    "ops": {"ops": "Then `ctxproxy undo OP` takes one back"},
    "show": {
        "show 3": "Every step of turn 3",
        "show 3.2 --full": "One step, with all its output",
        "show 3.2 --request | jq .messages": "What the model was sent",
    },
    "diff": {
        "diff 3": "What turn 3 changed",
        "diff 2 last+": "From before turn 2 to the end",
        "diff before-refactor": "From a mark to now",
    },
    "play": {"play": "From the start, with the keyboard", "play 3 --full | less": "From turn 3 on, as text"},
    "search": {
        "search ECONNREFUSED": "In this workspace",
        "search --all '\"rate limit\"' retry": "A phrase and a word, everywhere",
    },
    "bloat": {"bloat": "Largest first", "CTXPROXY_BLOAT_TOKENS=2000 ctxproxy bloat": "Smaller outputs too"},
    "context": {"context": "What the next prompt would join", "context 3.2": "What that call was sent"},
    "alerts": {
        "alerts": "So far",
        "alerts --follow": "As they come, in a second pane",
        "alerts --test": "Try each channel",
    },
    "status": {"status": "For this folder", "status --dir ~/shop": "For another"},
    "ui": {"ui": "Opens a browser if there is a screen", "ui --port 8765 --no-open": "For `ssh -L`"},
    "rewind": {
        "rewind": "Choose from a list",
        "rewind 3": "Drop turn 3 and all after it",
        "rewind 3+": "Keep turn 3, and drop the rest",
        'rewind 3.2 --note "Needs Redis"': "Leave the model a lesson",
        "rewind 3 --keep NOTES.md": "Leave one file as it is now",
        "rewind last --only files -- src/": "Restore one folder, and no more",
    },
    "undo": {"undo": "The latest operation", "undo op-3fa9c1": "One that a new turn has followed"},
    "redo": {"redo": "What the latest `undo` took back", "redo op-3fa9c1 --dry-run": "The plan for another"},
    "evict": {"evict 3.2": "A step that `bloat` lists", "evict 3.2 --dry-run": "What it would free and cost"},
    "mark": {"mark before-refactor": "Now", "rewind before-refactor": "Later"},
    "replay": {
        "replay 2 -n 3": "Three more answers to turn 2",
        'replay 2 --prompt "Use a queue"': "With another prompt",
        "replay 3.2 --model claude-sonnet-5-5": "With another model",
    },
    "fork": {
        "fork -n 3": "Three copies of the present",
        "fork 4 --name retry": "One from before turn 4",
        "fork --here": "The context alone, for another task",
        'fork --try "Use a queue" --try "Use a lock" --check "pytest -q"': "Run the agent in each, and compare",
    },
    "compare": {
        "compare": "This session's forks",
        'compare --check "pytest -q"': "With the tests run in each",
        "compare fork-1 fork-2 --diff": "How the files of two differ",
    },
    "pick": {"pick fork-2 --dry-run": "What it would bring", "pick fork-2": "Bring it back"},
    "export": {
        "export bug.ctx": "To import elsewhere",
        "export bug.ctx --all": "With the turns that were rewound",
        "export session.md": "To read",
        "export --format markdown - | gh pr comment --body-file -": "As a comment on a pull request",
    },
    "import": {
        "import bug.ctx": "A session named bug",
        "ssh far 'cd app && ctxproxy export -' | ctxproxy import -": "From another machine",
    },
    "rm": {"rm fork-2": "Refuses if it holds unsaved work", "rm fork-2 --force --yes": "Regardless, and unasked"},
    "gc": {"gc": "By the settings", "CTXPROXY_KEEP_DAYS=7 ctxproxy gc": "Keeping less, for once"},
}


def examples_of(command: str) -> dict[str, str]:
    """As whole lines. One that already says `ctxproxy` is whole."""
    return {line if "ctxproxy " in line else f"ctxproxy {line}": does for line, does in EXAMPLES[command].items()}
