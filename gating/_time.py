"""Time stamps: seconds or datetimes in, exact steps out."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._validation import Floats, floats, real
from gating.errors import GatingError

Times = NDArray[Any]
"""Seconds as floats or integers, or ``datetime64`` in UTC."""

_SECOND = np.timedelta64(1, "s")


def times(value: Any, name: str = "t", count: int | None = None) -> Times:
    """Return a new 1-D array of stamps. Integers and datetimes keep every digit."""
    array = np.asarray(value)
    if array.size != max(array.shape, default=1) and array.size:
        raise GatingError(f"{name} must be a list of times, but has shape {array.shape}.")
    array = array.reshape(-1)
    if count is not None and len(array) != count:
        raise GatingError(f"{name} has {len(array):,} times for {count:,} rows. Give one time for each row.")
    if array.dtype == object and len(array) and isinstance(array[0], datetime.date | datetime.timedelta):
        import pandas as pd

        if isinstance(array[0], datetime.timedelta):
            array = pd.to_timedelta(array).to_numpy()
        else:
            array = pd.to_datetime(array, utc=True).tz_localize(None).to_numpy()
    if array.dtype.kind == "m":
        array = array / _SECOND
    if array.dtype.kind == "M":
        if np.isnat(array).any():
            raise GatingError(f"{name} has no time in row {np.argmax(np.isnat(array))}. Drop that row.")
        coarse = np.datetime_data(array.dtype)[0] in "YMWD"
        return array.astype("datetime64[s]") if coarse else array.copy()
    if array.dtype.kind in "iu":
        return array.astype(np.int64)
    if array.dtype.kind in "US":
        raise GatingError(f"{name} holds text, such as {str(array[0])!r}. Give seconds or datetimes.")
    return floats(array, name).copy()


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
        value = value.total_seconds()
    elif isinstance(value, np.timedelta64):
        value = value / _SECOND
    return real(value, name, least=0)


def stamp(t: Any) -> str:
    """One stamp, for a message."""
    if isinstance(t, np.datetime64):
        return str(np.datetime_as_string(t, unit="ms")).replace("T", " ").removesuffix(".000")
    return f"{float(t):.{1 if abs(t) >= 100 else 3}f}".rstrip("0").rstrip(".")
