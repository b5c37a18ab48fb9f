"""`check`: judge a filter from its innovation log."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from gating import _chi2
from gating._display import number
from gating._time import stamp
from gating._validation import Bools, fraction, real
from gating.consistency.verdict import Finding, SensorSummary, Status, Verdict
from gating.errors import GatingError
from gating.innovations import Innovations

SKIP = 8
"""Rows after a rejection that are not scored: the filter is still off balance."""
LOCKOUT = 10
FEWEST = 10


def _settled(log: Innovations) -> Bools:
    """Rows that none of their track's last few rejections has touched."""
    order = np.arange(len(log)) if log.track is None else np.argsort(log.track, kind="stable")
    upset = (log.rejected if log.track is None else ~log.accepted)[order]
    last = np.maximum.accumulate(np.where(upset, np.arange(len(log)), -SKIP - 1))
    settled = np.empty(len(log), bool)
    settled[order] = np.arange(len(log)) - last > SKIP
    return settled


def _level(
    log: Innovations, alpha: float, share: float, tolerance: float
) -> tuple[SensorSummary, list[Finding]]:
    (source,), kept = log._sources, log.accepted & _settled(log)
    count, rejected = int(kept.sum()), int(log.rejected.sum())
    if not count:
        return SensorSummary(0, math.nan, math.nan, (math.nan, math.nan), rejected), []
    dof, rows = np.unique(log.dof[kept], return_counts=True)
    limit = np.inf if source.gate is None or source.gate._sigmas else source.gate._limit(dof)
    first, second = (_chi2.truncated_moment(order, limit, dof) for order in (1, 2))
    total, variance, mean = rows @ first, rows @ (second - first**2), float(log.nis[kept].mean())

    def bounds(tail: float) -> tuple[float, float]:
        low, high = gammaincinv(total**2 / variance, [tail / 2, 1 - tail / 2]) * variance / total / count
        return float(low), float(high)

    summary = SensorSummary(count, mean, float(total / count), bounds(alpha), rejected)
    low, high = bounds(share)
    if count < FEWEST or low / tolerance <= mean <= high * tolerance:
        return summary, []
    factor, cause = mean / summary.expected, "overconfident" if mean > high else "underconfident"
    evidence = f"The errors' variance is {number(factor)} times what the filter expects."
    advice = f"{'Raise' if mean > high else 'Lower'} Q or R."
    return summary, [Finding(cause, source.name, factor, factor, (mean / high, mean / low), evidence, advice)]


def _lockouts(log: Innovations) -> list[Finding]:
    scored = log._take(log.dof > 0)
    edges = np.flatnonzero(np.diff(np.r_[0, scored.rejected, 0])).reshape(-1, 2)
    lengths = edges[:, 1] - edges[:, 0]
    if log.track is not None or lengths.max(initial=0) < LOCKOUT:
        return []
    length, start = int(lengths.max()), scored.t[edges[lengths.argmax(), 0]]
    evidence = f"The gate rejected {length:,} rows in a row from t = {stamp(start)}."
    advice = "Look for a jump or a manoeuvre there, or let the gate recover with recover_after."
    return [Finding("lockout", log.sensors[0], None, length, (length, length), evidence, advice, start=start)]


def check(log_or_run: Any, *, alpha: float = 0.05, tolerance: float = 1.0) -> Verdict:
    """Test each sensor's time-averaged NIS against its χ² bounds, allowing for the gate.

    Parameters
    ----------
    log_or_run : Innovations, or anything with ``.innovations``
    alpha : float
        The chance of a false alarm, over all sensors.
    tolerance : float
        Accept a covariance that is wrong by no more than this factor.
    """
    log = getattr(log_or_run, "innovations", log_or_run)
    if not isinstance(log, Innovations):
        raise GatingError(f"check takes a run or an Innovations, got {type(log).__name__}.")
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    findings, sensors = [], {}
    for name in log.sensors:
        sensors[name], level = _level(log[name], alpha, alpha / len(log.sensors), tolerance)
        findings += _lockouts(log[name]) + level
    enough = any(summary.count >= FEWEST for summary in sensors.values())
    status: Status = "inconsistent" if findings else "consistent" if enough else "inconclusive"
    return Verdict(status, tuple(findings), sensors, (), alpha, tolerance)
