"""The size of each thing that was added to a context."""

from collections.abc import Sequence

from ctxproxy.context.sizes import Output
from ctxproxy.store.database import IN_LIST, Database
from ctxproxy.store.rows import Table


class Outputs:
    def __init__(self, database: Database) -> None:
        self._table = Table(database, "outputs", Output)

    def add(self, output: Output) -> None:
        """A retry carries the same outputs again, and the first record of them stands."""
        self._table.insert(output, "IGNORE")

    def replace(self, output: Output) -> None:
        self._table.insert(output, "REPLACE")

    def of_steps(self, step_ids: Sequence[str]) -> list[Output]:
        order = {step: at for at, step in enumerate(step_ids)}
        return sorted(self._table.select(f"WHERE step {IN_LIST}", list(step_ids)), key=lambda each: order[each.step])
