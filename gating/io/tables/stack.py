"""Several tables end to end, such as the topics of a bag or a file for each anchor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating.errors import GatingError
from gating.io.tables.table import Table
from gating.io.tables.units import Dimension


@dataclass(frozen=True, eq=False)
class Stack(Table):
    """Each table reads its own columns, so they need not be in one order or one spelling."""

    tables: Sequence[Table] = ()

    def take(self, rows: NDArray[Any]) -> Table:
        """The rows must be in order."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        starts = np.cumsum([0, *map(len, self.tables)])
        groups = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        parts = [
            own.take(group - start) for own, group, start in zip(self.tables, groups, starts, strict=False)
        ]
        return stacked([own for own in parts if len(own)] or parts[:1])

    def text(self, column: str | int) -> list[str]:
        return [cell for own in self.tables for cell in own.text(column)]

    def numbers(self, column: str | int) -> NDArray[np.float64]:
        return np.concatenate([own.numbers(column) for own in self.tables])

    def quantity(
        self, column: str | int, wanted: Dimension | None, default: float = 1.0
    ) -> NDArray[np.float64]:
        return np.concatenate([own.quantity(column, wanted, default) for own in self.tables])

    def degrees(self, column: str | int) -> NDArray[np.float64]:
        return np.concatenate([own.degrees(column) for own in self.tables])

    def seconds(self, column: str | int, unit: str | None = None, order: str | None = None) -> NDArray[Any]:
        return self._on_one_clock([own.seconds(column, unit, order) for own in self.tables])

    def times(self, column: str | int, unit: str | None = None, order: str | None = None) -> NDArray[Any]:
        return self._on_one_clock([own.times(column, unit, order) for own in self.tables])

    def _on_one_clock(self, found: list[NDArray[Any]]) -> NDArray[Any]:
        if len({own.dtype for own in found}) > 1:
            raise GatingError(f"{self.path}: some files' times are dates and some are not. Use one clock.")
        return np.concatenate(found)

    def remarks_on(self, columns: Iterable[str | int]) -> list[str]:
        return [remark for own in self.tables for remark in own.remarks_on([*columns])]

    def fault(self, row: int, column: str | int, cause: str) -> GatingError:
        return self.take(np.array([row])).fault(0, column, cause)


def stacked(tables: Sequence[Table]) -> Table:
    """It has the names of the first."""
    first, lines = tables[0], np.concatenate([own.lines for own in tables])
    if len(tables) == 1:
        return first
    return Stack(
        first.path,
        first.names,
        lines,
        first.cells,
        tables,
        place=first.place,
        has_header=first.has_header,
        offers=first.offers,
        unit_row=first.unit_row,
        notes=tuple(f"{own.title}: {note}" for own in tables for note in own.notes),
    )
