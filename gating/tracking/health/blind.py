"""A sensor that misses every track beyond some distance, where the tracker expects it to see."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from gating._base.printing import number, percent
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetReach
from gating.tracking.health.causes import of_tracks
from gating.tracking.health.history import History

_BLIND, _NEARLY = 0.1, 0.8
"""Beyond its reach, a sensor detects at most this share of what it does within. And the share of a stated reach
that is near enough, since a sensor fades before it goes blind."""


_SHARED = 10
"""Its hits on tracks that others hit too. With fewer, it may be misplaced, and not blind."""


def _log_likelihood(hits: np.ndarray, looks: np.ndarray) -> np.ndarray:
    return np.asarray(xlogy(hits, hits) + xlogy(looks - hits, looks - hits) - xlogy(looks, looks))


def blind(history: History) -> Iterator[Finding]:
    """The distance at which one chance of detection is likeliest to give way to another.

    A look counts if the track was detected later, by any sensor, since a target that has gone is missed anywhere.
    """
    placed = {record.sensor for record in history.records if record.scan.place is not None}
    if history.life.by_report or not history.axes or not placed:
        return
    rows, last = history.shown, np.zeros(history.owners.max(initial=0) + 1, int)
    last[history.hits.track] = history.hits.scan
    rows = rows[rows.scan <= last[rows.track]]
    for sensor in sorted(placed):
        own = rows[history.sensor[rows.scan] == sensor]
        own = own[(own.detection >= 0) | history.sees(sensor, own.scan, own.x)]
        order = np.argsort(r := history.ranges(own.scan, own.x), kind="stable")
        r, k, n = r[order], np.cumsum(own.detection[order] >= 0), np.arange(1, len(r) + 1)
        others = history.hits.track[history.sensor[history.hits.scan] != sensor]
        if np.isin(own.track[own.detection >= 0], others).sum() < _SHARED:
            continue
        gain = _log_likelihood(k, n) + _log_likelihood(k[-1] - k, n[-1] - n) - _log_likelihood(k[-1], n[-1])
        gain[(k[-1] - k) * n >= _BLIND * k * (n[-1] - n)] = 0
        if not gain[i := int(gain.argmax())] or r[i] > _NEARLY * history.sensing[sensor].reach:
            continue
        name, pd = history.sources[sensor].name, k[i] / n[i]
        reach = float(f"{r[i] * 1.005:.3g}")  # so that it rounds up
        yield Finding(
            sensor=name,
            size=reach,
            interval=(float(r[i]), max(float(r[min(i + math.ceil(3 / pd), len(r) - 1)]), reach)),
            evidence=f"It detects {percent(pd)} of the tracks within {number(reach)} of its place, and "
            f"{k[-1] - k[i]:,} of {n[-1] - n[i]:,} beyond that, where its empty scans count as misses.",
            advice=f"Give it max_range={reach:g}, or let gating tune fit that.",
            remedy=SetReach(name, reach),
            **of_tracks("blind", len(r) * len(placed) * math.exp(-gain[i])),
        )
