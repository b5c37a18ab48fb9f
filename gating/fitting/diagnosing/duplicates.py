"""One stream of measurements under two sensors' names."""

from __future__ import annotations

import itertools
from typing import ClassVar

import numpy as np

from gating._base import time
from gating._base.arguments import Floats
from gating._base.printing import number, percent
from gating.diagnostics.cause import Cause
from gating.diagnostics.finding import Finding
from gating.diagnostics.rejections import share_interval
from gating.diagnostics.remedy import DropSensor
from gating.filtering.problem import Problem

_FEWEST, _MOST = 20, 500  # rows compared in each run
_SHIFTS = sorted(range(-10, 11), key=abs)
"""By how many rows a copy's stamps may be off."""
_CLOSE = 0.02
"""A copy may be rounded by this part of the stated noise, or of the stream's own roughness if that is less."""
_SHARE = 0.8
"""Of a copy's rows, at least so many equal the original's."""

Rows = tuple[Floats, Floats]


class Duplicate(Cause):
    headlines: ClassVar = {"duplicate": "one source of measurements is counted twice"}


def _stream(problem: Problem, index: int, width: int) -> Rows:
    line = problem.timeline
    own = (line.sensor == index) & ~np.isnan(line.z[:, :width]).all(axis=1)
    return time.elapsed(line.t[own], line.t[0]), np.nan_to_num(line.z[own, :width])


def _matches(original: Rows, copy: Rows, std: Floats) -> tuple[int, Floats]:
    """How many rows were compared, and how much later each of the equal ones is stamped."""
    (t, z), (stamps, values) = original, copy
    fresh = 1 + np.flatnonzero(np.diff(values, axis=0).any(axis=1))  # sensors at rest may agree honestly
    if min(len(t), len(fresh)) < 3:
        return 0, np.empty(0)
    fresh = fresh[:: 1 + len(fresh) // _MOST]
    close = _CLOSE * np.minimum(std, np.median(abs(np.diff(z, 2, axis=0)), axis=0))
    last = np.searchsorted(t, stamps[fresh] + np.median(np.diff(t)) / np.pi) - 1  # clear of any round lag
    rows = np.clip(np.add.outer(_SHIFTS, last), 0, len(t) - 1)
    equal = (abs(z[rows] - values[fresh]) <= close).all(axis=2)
    best = equal.sum(axis=1).argmax()
    return len(fresh), (stamps[fresh] - t[rows[best]])[equal[best]]


def duplicates(problems: list[Problem], alpha: float) -> list[Finding]:
    """A finding on each sensor to drop: of two alike, the sparser, the later, or the second named."""
    sensors = problems[0].model.sensors
    streams = {
        name: [_stream(problem, index, len(sensor.cov)) for problem in problems]
        for index, (name, sensor) in enumerate(sensors.items())
    }
    counts = {name: sum(len(t) for t, _ in own) for name, own in streams.items()}
    found: dict[str, Finding] = {}
    for kept, copy in itertools.combinations(sorted(sensors, key=lambda name: -counts[name]), 2):
        if kept in found or copy in found or len(sensors[kept].cov) != len(sensors[copy].cov):
            continue
        std = np.sqrt(np.minimum(sensors[kept].cov.diagonal(), sensors[copy].cov.diagonal()))
        each = [_matches(*pair, std) for pair in zip(streams[kept], streams[copy], strict=True)]
        total, lags = sum(count for count, _ in each), np.concatenate([own for _, own in each])
        if len(lags) < max(_FEWEST, _SHARE * total):
            continue
        if (lag := float(np.median(lags))) < 0 and counts[copy] >= _SHARE * counts[kept]:
            kept, copy, lag = copy, kept, -lag
        when = f", stamped {number(abs(lag))} s {'later' if lag > 0 else 'earlier'}" if lag else ""
        found[copy] = Finding(
            "duplicate",
            copy,
            None,
            len(lags) / total,
            share_interval(len(lags), total, alpha),
            f"{percent(len(lags) / total, 3)} of its readings repeat those of {kept}{when}, so the filter counts "
            "the same evidence twice.",
            f"Drop {copy!r} from the model's sensors and from the measurements.",
            remedy=DropSensor(copy),
        )
    return list(found.values())
