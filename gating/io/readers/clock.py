"""Tell a clock that was reset from blocks of rows that truly interleave."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base.arguments import Floats

_FEWEST = 10  # rows in a block, on average, and places where blocks meet
_ROUGHER = 5.0  # how much larger the steps between blocks must be than those within them


def reset_in(t: NDArray[Any], z: Floats, at: Floats | None) -> int | None:
    """The first row after a reset, if sorting by time would zigzag between two paths, or cut one.

    Rows taken from places of their own, as from several anchors, differ in any case, and pass.
    """
    back = t[1:] < t[:-1]
    if not back.any() or back.sum() * _FEWEST > len(t):
        return None
    block, order = np.r_[0, back.cumsum()], np.argsort(t, kind="stable")
    order = order[np.isfinite(z[order]).all(axis=1)]
    meet = np.diff(block[order]) != 0
    if at is not None:
        meet &= (np.diff(at[order], axis=0) == 0).all(axis=1)
    if meet.sum() < _FEWEST:
        return _continues(z, block, order) if at is None else None
    between, within = abs(np.diff(z[order], axis=0))[meet], abs(np.diff(z[np.sort(order)], axis=0))
    if not (np.median(between, axis=0) > _ROUGHER * within.mean(axis=0)).any():
        return None
    return int(np.searchsorted(block, max(block[order][meet.argmax() :][:2])))


def _continues(z: Floats, block: NDArray[Any], order: NDArray[Any]) -> int | None:
    """The first row after a fall of the clock, if the file's order makes one path and the order in time does not."""
    rows = np.sort(order)
    given, timed = (np.linalg.norm(np.diff(z[own], axis=0), axis=1) for own in (rows, order))
    falls, joins = (np.diff(block[own]) != 0 for own in (rows, order))
    if falls.any() and timed[joins].min() > _ROUGHER * max(given[falls].max(), given.mean()):
        return int(rows[1:][falls][0])
    return None
