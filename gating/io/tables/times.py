"""Cells to times: float seconds, or ``datetime64[ns]`` for dates and Unix time."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base import time
from gating.io.tables import clocks, dates, units
from gating.io.tables.numbers import CellError

# Of a time column.
USUAL_NAMES = ("t", "timestamp", "datetime", "date_time", "basedatetime", "millis", "time", "date", "seconds")


def unit_in_name(name: str) -> str | None:
    """The unit that a name such as ``t_ms``, ``TimeUS``, ``Time (s)`` or ``millis`` states."""
    if re.fullmatch(r"field\.(header\.)?stamp", name):  # from rostopic
        return "ns"
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=^t)(?=[A-Z])", " ", name).casefold()
    words = " ".join(re.findall(r"[^\W_]+", spaced))
    words = re.sub(r"(?<=\w) (since|from|after|elapsed$).*", "", words)
    words = re.sub(r"\b(milli|micro|nano) (?=sec)", r"\1", words)
    for unit, spelling in units.TIMES.items():
        if len(words) > 1 and re.fullmatch(rf"(.* |time(stamp)?(?=..))?({spelling})", words):
            return unit
    return None


def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date, a time of day or a duration, and not a number."""
    return dates.is_date(cell) or clocks.is_clock(cell)


def from_numbers(values: NDArray[Any], unit: str | None, spell: Callable[[], list[str]]) -> NDArray[Any]:
    """Seconds, or dates where the numbers are Unix time, whose steps a float would round.

    ``spell`` gives the numbers' digits, as `standardise` does. It is called only if floats have lost some.
    """
    low, high = float(values.min()), float(values.max())
    if unit is None and (packed := clocks.from_packed(values, spell)) is not None:
        return packed
    if unit is None and max(high, -low) >= 1e11:
        row = int((np.abs(values) >= 1e11).argmax())
        guess = "ms" if abs(values[row]) < 1e14 else "us" if abs(values[row]) < 1e17 else "ns"
        raise CellError(
            row, f"is too large to be seconds. Give its unit: --time-unit {guess}, or time_unit under [data]."
        )
    scale = units.NANOSECONDS[unit or "s"]
    if scale > 10**9:
        return np.asarray(values * float(scale // 10**9))
    if not 1e8 < high / (10**9 // scale) < 9e9 or low < 0:
        return np.asarray(values, np.float64) if scale == 10**9 else values / (10**9 // scale)
    if values.dtype.kind in "iu":
        return (values.astype(np.int64) * scale).view("datetime64[ns]")
    exact = (int(cell) * scale if cell.isdigit() else round(Decimal(cell) * scale) for cell in spell())
    return np.fromiter(exact, np.int64, len(values)).view("datetime64[ns]")


def from_dates(cells: list[str], order: str | None, unit: str | None = None) -> NDArray[Any]:
    """Dates, in UTC if they have a zone; or seconds, for times of day and durations."""
    return clocks.from_clock(cells, unit) if clocks.is_clock(cells[0]) else dates.from_any(cells, order)


def not_seconds(t: NDArray[Any], name: str) -> str | None:
    """The unit that numbers seem to count, if their steps make no sense as seconds.

    Slow logs keep to half minutes, or have no rhythm at all. A clock's ticks have neither excuse.
    """
    values = t[:1000].astype(np.float64) / (1e9 if time.is_date(t) else 1)
    if not len(steps := (steps := np.diff(values))[steps > 0]):
        return None
    step, first, (early, late) = float(np.median(steps)), values[0], time.SPREADSHEET_DATES
    minutes = (
        early < first < late and step < 0.5 and abs(step * 1440 - round(step * 1440)) < 1e-3 * step * 1440
    )
    if (time.like_days(t) and step < 5e-4) or (minutes and abs(step * 1e3 - round(step * 1e3)) > 1e-3):
        return "d"
    if abs(step - 30 * round(step / 30)) < 0.01 * min(step, 200) or len(steps) < 5:
        return None
    if time.is_date(t):  # microseconds since boot pass for Unix time
        suspect = step >= 1000 and not 6e8 < first < 2.2e9
        suspect |= step >= 5000 and float(np.percentile(abs(steps / step - 1), 75)) < 0.05
    else:
        suspect = step >= (5 if "stamp" in name.lower() else 90) and (step >= 1000 or not (values % 1).any())
    return None if not suspect else "ms" if step < 2500 else "us" if step < 2.5e6 else "ns"


def doubt_about(t: NDArray[Any], name: str) -> list[str]:
    """A note for numbers that were taken as seconds, but look like days."""
    if t.dtype.kind != "f" or len(t) < 2 or unit_in_name(name):
        return []
    first, last = time.SPREADSHEET_DATES
    if time.like_days(t) or (t.min() > first and t.max() < last and (t % 1).any()):
        return [
            f"Column {name} was read as seconds. If it holds a spreadsheet's dates or MATLAB's datenums, "
            "which count days, give --time-unit d."
        ]
    return []
