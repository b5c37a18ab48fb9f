"""Time stamps: seconds or datetimes in, exact steps out."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base.arguments import Floats, floats, real
from gating.errors import GatingError

Times = NDArray[Any]
"""Seconds as floats or integers, or ``datetime64`` in UTC."""

SPREADSHEET_DATES, _DATENUMS = (36_526, 55_000), (719_529, 767_011)  # 2000 to 2050, and 1970 to 2100
_SECOND = np.timedelta64(1, "s")


def times(value: Any, name: str = "t", count: int | None = None) -> Times:
    """Return a new 1-D array of stamps. Integers and datetimes keep every digit."""
    try:
        array: Any = np.asarray(value)
    except ValueError:
        raise GatingError(f"{name} must be a flat list of times, but some entries are lists.") from None
    if array.size != max(array.shape, default=1) and array.size:
        raise GatingError(f"{name} must be a list of times, but has shape {array.shape}.")
    array = array.reshape(-1)
    if count is not None and len(array) != count:
        raise GatingError(f"{name} has {len(array):,} times for {count:,} rows. Give one time for each row.")
    if array.dtype == object and len(array) and isinstance(array[0], datetime.date | datetime.timedelta):
        array = _from_objects(array, name)
    if array.dtype.kind == "m":
        array = array / _SECOND
    if array.dtype.kind == "M":
        if np.isnat(array).any():
            raise GatingError(f"{name} has no time in row {np.argmax(np.isnat(array))}. Drop that row.")
        coarse = np.datetime_data(array.dtype)[0] in "YMWD"
        return np.array(array, dtype="datetime64[s]" if coarse else None)
    if array.dtype.kind in "iu":
        return np.array(array, dtype=np.int64)
    if array.dtype.kind in "US":
        raise GatingError(f"{name} holds text, such as {str(array[0])!r}. Give seconds or datetimes.")
    return floats(array, name).copy()


def _from_objects(array: Times, name: str) -> Times:
    """Python's dates or timedeltas as numpy's."""
    import pandas as pd

    try:
        if isinstance(array[0], datetime.timedelta):
            return np.asarray(pd.to_timedelta(array))
        return np.asarray(pd.to_datetime(array, utc=True).tz_localize(None))
    except (TypeError, ValueError) as error:
        raise GatingError(f"{name} must be times of one kind throughout ({error}).") from None


def is_date(t: Times) -> bool:
    """Whether the stamps are datetimes."""
    return t.dtype.kind == "M"


def elapsed(t: Any, since: Any) -> Floats:
    """Seconds between stamps. The difference is taken before anything is rounded."""
    t, since = np.asarray(t), np.asarray(since)
    if is_date(t) != is_date(since):
        raise GatingError("Some times are datetimes and others are numbers. Use one kind throughout.")
    return np.asarray((t - since) / _SECOND if is_date(t) else t - since, dtype=np.float64)


def duration(value: object, name: str) -> float:
    """Seconds, not negative, from a number or a timedelta."""
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(seconds=1)
    elif isinstance(value, np.timedelta64):
        value = value / _SECOND
    return real(value, name, least=0)


def stamp(t: Any) -> str:
    """One stamp, for a message."""
    if isinstance(t, np.datetime64):
        return str(np.datetime_as_string(t, unit="ms")).replace("T", " ").removesuffix(".000")
    return f"{float(t):.{1 if abs(t) >= 100 else 3}f}".rstrip("0").rstrip(".")


def earlier(t: Times, seconds: Any) -> Times:
    """The stamps, moved back."""
    return np.asarray(t - (np.round(np.multiply(seconds, 1e9)).astype("m8[ns]") if is_date(t) else seconds))


def like_days(t: Times) -> bool:
    """Whether numbers look like the days of a spreadsheet or of MATLAB: as seconds, their steps would be tiny."""
    if t.dtype.kind != "f" or len(t) < 2:
        return False
    step = float(np.median(abs(np.diff(t[:100]))))
    dated = any(first < t[0] < last for first, last in (SPREADSHEET_DATES, _DATENUMS))
    return 0 < step < (1e-3 if dated else 2e-5)


def doubt_about_unit(t: Times) -> list[str]:
    """A note for numbers that look like a clock's ticks: far beyond Unix time in seconds, or whole and far apart."""
    if is_date(t) or len(t) < 2 or (last := max(abs(t[0]), abs(t[-1]))) < 1e6:
        return []
    step = float(np.median(abs(np.diff(t[:100]))))
    if not (step >= 5 if last >= 1e11 else step >= 1e6 and t.dtype.kind == "i" and not 1e8 < t[0] < 9e9):
        return []
    return [
        f"t was taken as seconds, which makes a step {step:,.0f} s long. Is it in milli-, micro- or nanoseconds? "
        'Then divide it, or give datetimes, as in t.astype("datetime64[ns]").'
    ]
