"""Options of every command that changes files."""

from typing import Annotated

import typer

Keep = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Leave this file or folder as it is now. Repeatable.")
]
Take = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Overwrite this file or folder, whoever changed it. Repeatable."),
]
Markers = Annotated[
    bool, typer.Option("--markers", help="Go through a conflict, and write both sides between conflict markers.")
]
