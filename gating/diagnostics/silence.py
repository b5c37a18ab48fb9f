"""A log that ends in NaN. A missing measurement looks like that, and so does a filter that diverged."""

from __future__ import annotations

import numpy as np

from gating._base import time
from gating._base.arguments import Bools
from gating._base.printing import counted
from gating.diagnostics.finding import Doubt
from gating.innovations import LONGER, Innovations, silent_tails

_FEW, _LONG = 10, 100
"""A gap of `_LONG` rows, with no more than `_FEW` values after it, has hardly ended."""


def _silent(log: Innovations) -> Bools:
    """A tracker's tracks end in misses as a matter of course."""
    tracked = any(source.associated for source in log._sources)
    return silent_tails((log.dof > 0) | ~np.isnan(log.nis) | tracked, log.track)


def unexplained(log: Innovations) -> Bools:
    """Silent rows that may be divergence. A log that holds the measurements shows that they were missing."""
    return _silent(log) & (log._measured is None)


def _place(log: Innovations, row: int) -> str:
    return f"t = {time.stamp(log.t[row])}" if log._lines is None else f"line {log._lines[row]}"


def _extent(log: Innovations, silent: Bools) -> str:
    rows, first = counted(int(silent.sum()), "row"), int(silent.argmax())
    if log.track is not None and (runs := len(np.unique(log.track))) > 1:
        return f"the last {rows} of {len(np.unique(log.track[silent])):,} of the {runs:,} runs"
    return f"the last {rows}, from {_place(log, first)},"


def divergence(log: Innovations) -> Doubt | None:
    """Why the log cannot pass, if every sensor falls silent and nothing shows that the filter lived on."""
    if not (silent := unexplained(log)).any():
        return None
    return Doubt(
        "the log ends in silence, so the filter may have diverged",
        f"The log ends in silence: {_extent(log, silent)} hold no value. If the measurements had only stopped, "
        "cut those rows off.",
    )


def _late_gap(log: Innovations) -> list[str]:
    heard = np.flatnonzero((log.dof > 0) | ~np.isnan(log.nis))
    if log.track is not None or len(heard) <= _FEW:
        return []
    gaps = np.diff(heard) - 1
    usual, longest = np.partition(gaps, -2)[-2:]
    after = len(gaps) - int(gaps.argmax())
    if after > _FEW or longest < _LONG or longest <= LONGER * usual:
        return []
    return [
        f"There is no measurement in {longest:,} rows from {_place(log, heard[-after - 1] + 1)}, with only "
        f"{counted(after, 'value')} after them. Nothing was tested there."
    ]


def _lost_components(log: Innovations) -> list[str]:
    (source,) = log._sources
    if log.residual is None or source.associated:
        return []
    notes = []
    for name, values in zip(source.components, log.residual.T, strict=False):
        silent = silent_tails(~np.isnan(values), log.track)
        if (silent & log.accepted).sum() >= _FEW:
            label = f"component {name}" if name.isdigit() else name
            notes.append(
                f"There is no value of {label} in {_extent(log, silent).rstrip(',')}. It was not tested there."
            )
    return notes


def outage(log: Innovations) -> list[str]:
    """Notes on the silence of one sensor or its components, where the filter is known to have lived on."""
    notes = _late_gap(log) + _lost_components(log)
    if (silent := _silent(log)).any():
        notes.insert(
            0, f"There is no measurement in {_extent(log, silent).rstrip(',')}. Nothing was tested there."
        )
    return notes
