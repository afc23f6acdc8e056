"""`ctxproxy shell-init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.agents import profiles


def shell_init_command(
    shell: Annotated[
        str | None, typer.Argument(metavar="SHELL", help="sh, bash, zsh or fish. Default: $SHELL.")
    ] = None,
) -> None:
    """Print shell lines that record every agent you start.

    They put `ctxproxy run --` before the agents' own commands. `command claude` then runs one unrecorded.

    Examples:
      eval "$(ctxproxy shell-init)"      # In ~/.bashrc or ~/.zshrc
      ctxproxy shell-init fish | source  # In config.fish
    """
    is_fish = Path(shell or os.environ.get("SHELL", "")).name == "fish"
    for name in sorted(profiles()):
        print(
            f"function {name}; ctxproxy run -- {name} $argv; end"
            if is_fish
            else f'{name}() {{ ctxproxy run -- {name} "$@"; }}'
        )
