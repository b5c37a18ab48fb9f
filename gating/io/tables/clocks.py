"""Times of day and durations, with colons or packed into one number."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating.io.tables import dates
from gating.io.tables.numbers import CellError

_SECONDS = r"(?P<s>[0-5]\d(?:[.,]\d+)?)"
_FORMS = [
    re.compile(form, re.I)
    for form in (  # 13:05:00.5, 1:05 PM, 2 days 00:00:01, 59:30.0, PT1M30S
        rf"(?:(?P<d>-?\d+) days?,? \+?)?(?P<h>\d+):(?P<m>[0-5]\d):{_SECONDS}",
        rf"(?P<h>0?\d|1[0-2]):(?P<m>[0-5]\d)(?::{_SECONDS})? ?(?P<half>[AP])M",
        rf"(?P<m>\d+):{_SECONDS}",
        r"(?P<d>-?\d+) days?",
        r"P(?:(?P<d>\d+)D)?T(?=\d)(?:(?P<h>\d+)H)?(?:(?P<m>\d+)M)?(?:(?P<s>\d+(?:[.,]\d+)?)S)?",
    )
]
_TWO_FIELDS = re.compile(r"\d+:\d\d")
_PACKED_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\.\d*)?")


def is_clock(cell: str) -> bool:
    """Whether a cell is a time of day or a duration."""
    return bool(re.match(r"\d+:[0-5]\d(?!.*\d{4}[-/]|.*[a-z],? \d{4}$)", cell) or _fields(cell))


def _fields(cell: str) -> dict[str, str] | None:
    return next((match.groupdict("0") for form in _FORMS if (match := form.fullmatch(cell))), None)


def from_clock(cells: list[str], unit: str | None) -> NDArray[np.float64]:
    """Seconds. Where a cell such as 13:05 leaves doubt, ``unit`` is that of its first field."""
    cells, east = dates.without_zones(
        [cell.replace(",", ".") if "day" not in cell else cell for cell in cells]
    )
    if all(map(_TWO_FIELDS.fullmatch, cells)):
        if unit not in ("h", "min"):
            raise CellError(
                0,
                "could be hours:minutes or minutes:seconds. Give the unit of the first: "
                "--time-unit h or min, or time_unit under [data].",
            )
        cells = [f"{cell}:00" for cell in cells] if unit == "h" else cells
    seconds, hourly = np.empty(len(cells)), False
    for row, cell in enumerate(cells):
        if not (fields := _fields(cell)):
            raise CellError(
                row, "is not a time like 13:05:00" + ", as the first row is." * bool(row) + "." * (not row)
            )
        days, hours, minutes, rest = (float(fields.get(key, "0").replace(",", ".")) for key in "dhms")
        if "half" in fields:
            hours = hours % 12 + 12 * (fields["half"] in "Pp")
        seconds[row] = 86400 * days + 3600 * hours + 60 * minutes + rest
        hourly = hourly or "h" in fields or "d" in fields
    if not hourly and seconds.max() < 3600 and (back := np.diff(seconds) < -1800).any():
        raise CellError(
            int(back.argmax()) + 1, "seems to be in the next hour. Save the times with their hours."
        )
    return np.asarray(_within_a_day(seconds) - east)


def _within_a_day(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Midnight is passed where that leaves a step like the others."""
    if seconds.max() <= 86400 and (back := (steps := np.diff(seconds)) < -12 * 3600).any():
        usual = max(60.0, 10 * float(np.median(abs(steps[~back])))) if not back.all() else 0.0
        if (gaps := back & (steps + 86400 > usual)).any():
            raise CellError(int(gaps.argmax()) + 1, "seems to be on the next day. Add the date to each time.")
        return np.asarray(seconds + 86400 * np.r_[0, np.cumsum(back.astype(int) - (steps > 86400 - usual))])
    return seconds


def from_packed(values: NDArray[Any], spell: Callable[[], list[str]]) -> NDArray[Any] | None:
    """Times, if the numbers are such as 135959.5, 20240314 or 20240314135959."""
    low, high = values.min(), values.max()
    if low >= 0 and high < 240000:
        return _packed_clock(values)
    for digits in (8, 12, 14, 17):
        if 1970 * 10 ** (digits - 4) < low and high < 2100 * 10 ** (digits - 4):
            return _packed_dates(values, digits, spell)
    return None


def _packed_clock(values: NDArray[Any]) -> NDArray[np.float64] | None:
    """They are packed if, read so, the steps from one minute to the next are like those within a minute."""
    if (values[:1000] % 100 >= 60).any():
        return None
    minute, second = np.divmod(values.astype(np.float64), 100)
    if second.max() >= 60 or (minute % 100).max() >= 60:
        return None
    seconds = 3600 * (minute // 100) + 60 * (minute % 100) + second
    steps, turn = np.diff(seconds) % 86400, np.diff(minute) != 0
    if turn.sum() < (1 if values.max() >= 10000 else 3):  # one gap of 40 s in a short log proves nothing
        return None
    within = steps[~turn & (steps > 0)]
    usual, across = np.median(within) if len(within) else 1.0, np.median(steps[turn])
    return _within_a_day(np.round(seconds, 9)) if abs(across - usual) <= min(2 * usual, 8) else None


def _packed_dates(values: NDArray[Any], digits: int, spell: Callable[[], list[str]]) -> NDArray[Any] | None:
    # Eight digits may well be seconds, unless they leap at the end of a month.
    if digits == 8 and ((values % 1).any() or values.min() // 100 == values.max() // 100):
        return None
    cells = []
    for cell in spell():
        whole, _, fraction = cell.partition(".")
        fraction = whole[14:] or (fraction if digits == 14 else "")
        if not (match := _PACKED_DATE.fullmatch(f"{whole[:14]:0<14}.{fraction or 0}")):
            return None
        cells.append("{}-{}-{}T{}:{}:{}{}".format(*match.groups()))
    return dates.from_iso(cells, cells[0])
