"""The size of each thing that was added to a context."""

from collections.abc import Sequence

from ctxproxy.context.sizes import Output
from ctxproxy.store.database import Database, placeholders
from ctxproxy.store.rows import Table

_BATCH = 500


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
        batches = (step_ids[start : start + _BATCH] for start in range(0, len(step_ids), _BATCH))
        found = (self._table.select(f"WHERE step IN ({placeholders(batch)})", *batch) for batch in batches)
        return sorted((output for outputs in found for output in outputs), key=lambda output: order[output.step])
