"""What real logs hold that no model should be fitted to: wild rows, held readings, and rounding."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from gating._base import time
from gating._base.arguments import ABSURD, Bools, Floats, Ints
from gating._base.printing import counted, number
from gating.filtering.problem import Problem
from gating.fitting import runs

_SPIKE = 100
"""A wild row lies this many times further from its neighbours than 99% of rows do."""
_RARE = 0.001
"""Wild rows in a greater share are left in, for `Outliers` to describe."""
_RETURNS = 0.002
"""Only rounded readings come back to the very value that they had. In this share of changes, it is no accident."""
_SAME, _OFTEN = 1e-4, 0.02
"""Changes are the same within what turning degrees into metres does to them, and often in this share."""
_WHOLE = 0.05
"""A change is a whole number of steps within this share of one."""
_HELD_SHARE = 0.1
"""A logger that repeats this share of its rows holds its readings, and a filter must skip the repeats."""
_BEATS, _STEADY = 20, 0.8
"""A beat needs this many changes, and this share of them within a row of the usual gap."""
_MOVED = 10
"""A reading that stands between two changes of this many steps of rounding was held."""


@dataclass(frozen=True, eq=False)
class Readings:
    """The logs without their wild and held rows. ``floors`` has the variance of each rounded sensor's rounding."""

    problems: list[Problem]
    wild: list[Bools]
    floors: dict[str, float]
    cells: list[Floats]
    """For each row, the volume of all that would be rounded to its reading, or 0."""
    notes: list[str]
    held: bool
    """Whether readings were held so often that a filter should skip repeats."""


def _streams(problems: list[Problem], name: str) -> Iterator[tuple[int, Ints, Floats]]:
    """For each log, its index, and the sensor's whole rows and their readings."""
    for run, problem in enumerate(problems):
        line, model = problem.timeline, problem.model
        z = line.z[:, : len(model.sensors[name].cov)]
        rows = np.flatnonzero((line.sensor == model._index(name)) & ~np.isnan(z).any(axis=1))
        if len(rows) > 2:
            yield run, rows, z[rows]


def _changes(z: Floats) -> Floats:
    return np.asarray(abs(np.diff(z, axis=0)).max(axis=1))


def _wild(problems: list[Problem], name: str) -> list[tuple[int, Ints]]:
    streams = list(_streams(problems, name))
    changes = np.concatenate([[], *(_changes(z) for _, _, z in streams)])
    if not changes.any():
        return []
    limit = _SPIKE * np.quantile(changes[changes > 0], 0.99, method="lower")
    found = [
        (run, rows[abs(z - median_filter(z, (5, 1), mode="mirror")).max(axis=1) > limit])
        for run, rows, z in streams
    ]
    return found if sum(len(rows) for _, rows in found) <= max(_RARE * len(changes), 1) else []


def _rounding(problems: list[Problem], name: str) -> float:
    """The step to which readings are rounded, or 0."""
    returns, count, grids = [np.empty(0)], 0, []
    for _, _, z in _streams(problems, name):
        grids.append(_grid(z))
        distinct = z[np.r_[True, _changes(z) > 0]]
        returns.append(_changes(distinct)[:-1][(distinct[2:] == distinct[:-2]).all(axis=1)])
        count += len(distinct)
    steps = np.concatenate(returns)
    if len(steps) > max(_RETURNS * count, 1):
        return float(np.quantile(steps, 0.1, method="lower"))
    return min(filter(None, grids), default=0.0)


def _pinned(problems: list[Problem], name: str, held: int) -> float:
    """The least change of a reading that often stays exactly the same, or 0. Else its likelihood has no bound."""
    changes = np.concatenate([[], *(_changes(z) for _, _, z in _streams(problems, name))])
    often = changes.any() and (changes == 0).sum() - held > _HELD_SHARE * len(changes)
    return float(changes[changes > 0].min()) if often else 0.0


def _grid(z: Floats) -> float:
    """A reading that creeps one way never returns. Its rounding shows in repeats, and in changes by whole steps."""
    if _changes(z).all() or not (step := _own_step(z)):
        return 0.0
    changes = abs(np.diff(z, axis=0))
    units = np.where(changes > _WHOLE * step, changes, np.inf).min(axis=0)
    counts = changes / units
    return float(units.min()) if (abs(counts - counts.round()) < _WHOLE).all() else 0.0


def _own_step(z: Floats) -> float:
    """One log may be rounded more coarsely than the rest. Then it often makes the same change twice running."""
    changes = abs(np.diff(z[np.r_[True, _changes(z) > 0]], axis=0))
    size = changes.max(axis=1)[1:]
    twice = size[abs(np.diff(changes, axis=0)).max(axis=1) <= _SAME * size]
    return float(twice.min()) if len(twice) > _OFTEN * len(size) else 0.0


def _on_a_beat(moves: Ints, sizes: Floats, rounding: float) -> bool:
    """Whether a reading changes every so many rows, by more than rounding: a logger that outruns its sensor."""
    if len(gaps := np.diff(moves)) < _BEATS:
        return False
    steady = gaps[abs(gaps - np.median(gaps)) <= 1]
    often = len(steady) > _STEADY * len(gaps) and 1 - 1 / steady.mean() > _HELD_SHARE
    return bool(often and np.median(sizes) > 3 * rounding)


def _held(problems: list[Problem], name: str, rounding: float, lone: bool) -> Iterator[tuple[int, Ints]]:
    """The rows that repeat a reading at its own time or on a beat and, with ``lone``, between two clear moves."""
    for run, rows, z in _streams(problems, name):
        t, changes, step = problems[run].timeline.t[rows], _changes(z), max(rounding, _own_step(z))
        moves, edge = np.flatnonzero(changes), 0.0 if step else math.inf
        sizes, before = np.r_[edge, changes[moves], edge], np.searchsorted(moves, range(len(changes)))
        moving = lone & (np.minimum(sizes[before], sizes[before + 1]) > _MOVED * step)
        moving &= (moving & (changes == 0)).mean() < 0.5  # or else the target is at rest, and creeps
        moving |= _on_a_beat(moves, changes[moves], rounding)
        yield run, rows[1:][(changes == 0) & (moving | (time.elapsed(t[1:], t[:-1]) == 0))]


def _held_note(count: int) -> str:
    return (
        f"Left out {counted(count, 'row')} that only repeated the reading before. A held reading is "
        "no new measurement, so do not give it to the filter."
    )


def without_held(problems: list[Problem]) -> tuple[list[Problem], list[str]]:
    """The logs without the repeats of each sensor whose logger holds its readings, and a note on each such sensor."""
    held, notes = [np.zeros(len(own.timeline.z), bool) for own in problems], []
    for name in (names := problems[0].model.sensors):
        same = np.concatenate([[], *(_changes(z) == 0 for _, _, z in _streams(problems, name))])
        if same.sum() <= _HELD_SHARE * len(same):
            continue
        found = list(_held(problems, name, _rounding(problems, name), lone=False))
        if (count := sum(len(rows) for _, rows in found)) > _HELD_SHARE * len(same):
            notes.append(f"{name}: " * (len(names) > 1) + _held_note(count))
            for run, rows in found:
                held[run][rows] = True
    return [runs.without(*pair) for pair in zip(problems, held, strict=True)], notes


def screened(problems: list[Problem], robust: bool = True) -> Readings:
    wild = [np.asarray((abs(own.timeline.z) > ABSURD).any(axis=1)) for own in problems]
    problems = [runs.without(*pair) for pair in zip(problems, wild, strict=True)]
    held, floors, notes = [np.zeros_like(rows) for rows in wild], {}, []
    cells = [np.zeros(len(rows)) for rows in wild]
    for name in (names := problems[0].model.sensors):
        label, count = f"{name}: " * (len(names) > 1), 0
        for run, rows in _wild(problems, name) if robust else ():
            wild[run][rows] = True
        step = _rounding(problems, name)
        held_rows = list(_held(problems, name, step, lone=True))
        if step := step or _pinned(problems, name, sum(len(rows) for _, rows in held_rows)):
            floors[name] = step**2 / 12
            least = number(floors[name] ** 0.5, 2)
            notes.append(f"{label}Readings are rounded to {number(step, 2)}, so std is kept above {least}.")
        for run, rows, z in _streams(problems, name) if step else ():
            cells[run][rows] = max(step, _own_step(z)) ** z.shape[1]
        for run, rows in held_rows:
            held[run][rows], count = True, count + len(rows)
        if count:
            notes.append(label + _held_note(count))
    kept = [runs.without(own, a | b) for own, a, b in zip(problems, wild, held, strict=True)]
    return Readings(kept, wild, floors, cells, notes, bool(without_held(problems)[1]))
