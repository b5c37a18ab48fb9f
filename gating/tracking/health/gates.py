"""Detections just outside the gates."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc, betaincinv

from gating._base import chi2
from gating._base.arguments import Bools
from gating._base.printing import percent
from gating.diagnostics.finding import Finding
from gating.gate import NEAR_MISS_TAIL
from gating.innovations import Innovations
from gating.tracking.health.causes import ON_SCANS, of_tracks
from gating.tracking.health.history import History, Rows

_SETTLED = 3  # hits in a row, after which a track's gate has its usual size
_ON_TIME = 1.3  # a step between reports that is under this many usual ones lacks none
_SLACK = 1.5  # on the share that chance puts just outside


def _missed(history: History) -> tuple[Rows, Bools]:
    """The near misses, in the order of the log, and which of the log's rows they are."""
    logs, n = [record.log for record in history.records], history.model.motion._size
    scans = np.repeat(np.arange(len(logs)), [len(log.track) for log in logs])
    nis = np.concatenate([np.empty(0), *(log.nis for log in logs)])
    rows = ~np.isnan(nis) & ~np.concatenate([np.empty(0, bool), *(log.accepted for log in logs)])
    starts, found = np.searchsorted(scans, scans), []
    for row in np.flatnonzero(rows):
        scan, k = scans[row], row - starts[row]
        record, log = history.records[scan], logs[scan]
        place, m = int(np.searchsorted(record.track, log.track[k])), record.scan.z.shape[1]
        if place == len(record.track) or record.track[place] != log.track[k]:  # this miss ended it
            rows[row] = False
            continue
        gap, angles = (
            record.scan.z - log.expected[k] - log.residual[k, :m],
            history.sensing[record.sensor].angles,
        )
        gap[:, angles] = np.sin(gap[:, angles] / 2)
        detection = history.first[scan] + (gap**2 / log.S[k].diagonal()[:m]).sum(axis=1).argmin()
        found.append((record.serial[place], scan, detection, record.x[place, :n]))
    return (Rows(*map(np.array, zip(*found, strict=True))) if found else history.hits[:0]), rows


def near_misses(history: History) -> Rows:
    return _missed(history)[0]


def neighbours_reports(history: History) -> Bools:
    """Which of the log's rows are near misses by another target, where reports come one at a time.

    Either the report fed a track that ran on beside this one, or this one's own reports came on time around it.
    """
    near, rows = _missed(history)
    if not len((hits := history.hits).x):
        return np.zeros_like(rows)
    keys, t = hits.track * len(history.records) + hits.scan, history.t[hits.scan]
    owner = history.owners[near.detection]
    first, end, other_first, other_end = (
        np.searchsorted(hits.track, track + past) for track in (near.track, owner) for past in (0, 1)
    )
    beside = other_end - other_first >= _SETTLED
    beside[beside] = hits.scan[np.maximum(end - _SETTLED, first)[beside]] > hits.scan[other_first[beside]]
    after = np.searchsorted(keys, near.track * len(history.records) + near.scan)
    on_time = (after - 2 >= first) & (after + 1 < end)
    earlier, around, later = np.diff(t[after[on_time] + np.arange(-2, 2)[:, None]], axis=0)
    on_time[on_time] = around < _ON_TIME * np.minimum(earlier, later)
    rows[rows] = beside | on_time
    return rows


def just_outside(history: History, log: Innovations) -> Iterator[Finding]:
    """More near misses than the gate and the clutter account for. Without clutter, `check` tests that itself."""
    for source in history.sources:
        if source.gate is None or not source.crowding or log.track is None:
            continue
        part, m = log[source.name], len(source.components)
        assert part.track is not None
        order = np.argsort(part.track, kind="stable")
        track, hit = part.track[order], part.accepted[order]
        settled = np.arange(len(track)) >= _SETTLED
        for lag in range(1, _SETTLED + 1):
            settled[lag:] &= hit[:-lag] & (track[lag:] == track[:-lag])
        total, count = int(settled.sum()), int((settled & part.rejected[order]).sum())
        if not count:
            continue
        usual, wide = chi2.isf([0.01, NEAR_MISS_TAIL], m)
        clutter = -np.expm1(-_SLACK * source.crowding * (wide / usual) ** (m / 2))
        share = float(source.gate._rejection_rate(m) + clutter * (1 - hit[settled].mean()))
        low, high = betaincinv([count, count + 1], [total - count + 1, max(total - count, 1)], [0.025, 0.975])
        chance = float(bdtrc(count - 1, total, min(_SLACK * share, 1.0))) * len(history.sources)
        yield Finding(
            sensor=source.name,
            size=count / total,
            interval=(float(low), float(high)),
            evidence=f"In {percent(count / total)} of its scans, a settled track misses and has a detection just "
            f"outside its gate. The gate and the clutter account for {percent(share)}.",
            advice=f"Q or R is too small, or the sensor has outliers. {ON_SCANS}",
            **of_tracks("narrow_gate", chance, leads=False),
        )
