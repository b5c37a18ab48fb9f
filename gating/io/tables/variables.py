"""Tell a table's measured variables from its labels and times."""

from __future__ import annotations

import re

import numpy as np

from gating._base.arguments import Floats
from gating.errors import GatingError
from gating.io.tables import times
from gating.io.tables.numbers import MISSING
from gating.io.tables.table import Table, fold

_LABEL = re.compile(  # names of columns that measure nothing
    r"(.*[\W_])?(id|label|class|name|group|index|row|serial|batch|mmsi|no|number|category)\.?|#"
)
_NUMBER = re.compile(r"[-+−(]?[.,]?\d[\d.,\s']*([eE][-+]?\d+)?\)? ?%?")  # anything meant as a number


def _reason(table: Table, column: int, clocks: list[str | None]) -> str | None:
    """Why a column is no variable, judged by its name and its first cells."""
    name = table.names[column - 1]
    typed = table.column(column).dtype.kind in "if"  # plain numbers, whose text is slow to fetch
    first = [] if typed else table.take(np.arange(min(len(table), 500))).text(column)
    cells = [cell for cell in first if cell.lower() not in MISSING]
    if name in clocks or (cells and times.looks_like_date(cells[0])):
        return "time"
    if _LABEL.fullmatch(fold(name)) or 2 * sum(not _NUMBER.fullmatch(cell) for cell in cells) > len(cells):
        return "label"
    return None


def variables(table: Table) -> tuple[dict[str, Floats], dict[str, str]]:
    """The variables by name, and why each other column is left out."""
    found, left = {}, {}
    t, *clocks = (table.find([usual]) for usual in times.USUAL_NAMES)
    for column, name in enumerate(table.names, 1):
        if name in found or name in left:
            raise GatingError(f"{table.path}: two columns are named {name!r}. Rename one.")
        if (reason := _reason(table, column, clocks)) is None:
            values = table.numbers(column)
            known = values[~np.isnan(values)]
            steps = np.diff(known)
            if not len(known) or not steps.any():
                reason = "constant" if len(known) else "empty"
            elif name == t and (steps >= 0).all():  # else it may be a temperature
                reason = "time"
            elif column == 1 and (steps == 1).all() and known[0] in (0, 1):
                reason = "row number"
            else:
                found[name] = values
        if reason:
            left[name] = reason
    return found, left
