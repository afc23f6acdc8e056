"""compare and pick."""

from typing import Annotated

import typer

Check = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command to run in each fork, such as the tests.")
]
