"""The log of someone else's tracker, whose rows were chosen from among false detections."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base import chi2, time
from gating._base.arguments import real
from gating.errors import GatingError
from gating.gate import NEAR_MISS_TAIL, Gate
from gating.innovations.source import Suspect

Innovations = Any  # whose constructor calls `chosen`

CLUTTER = Suspect(
    "A tracker chose these rows, and false detections among them look the same.",
    "State the clutter density (clutter_density=, or --clutter-density; 0 for none) before you change Q or R.",
)
_SKIPPED = 1.5  # a step of this many usual ones has a miss in it


def _crowding(log: Innovations, density: float) -> float:
    """The density times the mean volume of the 0.99 gate, c_m γ^(m/2) √det S."""
    if not density or not log.accepted.any():
        return 0.0
    if log.S is None:
        raise GatingError(
            "A clutter density needs residuals and S, since NIS does not show how large a gate is."
        )
    m = log.S.shape[1]
    if not (whole := log.accepted & (log.dof == m)).any():
        raise GatingError("A clutter density needs rows that have every component of their sensor.")
    ball = (math.pi * float(chi2.isf(0.01, m))) ** (m / 2) / math.gamma(m / 2 + 1)
    return float(density * ball * np.sqrt(np.linalg.det(log.S[whole])).mean())


def _with_misses(log: Innovations) -> Innovations:
    """Where only hits were logged, put a missing row in each gap of a track's times."""
    if not log.accepted.all() or len(log) < 2:
        return log
    track = np.zeros(len(log), np.int64) if log.track is None else log.track
    order = np.argsort(track, kind="stable")
    steps = np.where(np.diff(track[order]) == 0, time.elapsed(log.t[order[1:]], log.t[order[:-1]]), 0)
    if not (steps > 0).any():
        return log
    rows = np.sort(np.append(np.arange(len(log)), order[1:][steps > _SKIPPED * np.median(steps[steps > 0])]))
    longer, missing = log._take(rows), np.append(np.diff(rows) == 0, False)
    fill: dict[str, Any] = {"nis": np.nan, "residual": np.nan, "S": np.nan, "dof": 0, "accepted": False}
    columns = {name: own.copy() for name, own in longer._columns().items() if name in fill}
    for name, column in columns.items():
        column[missing] = fill[name]
    return replace(longer, **columns)


def chosen(log: Innovations, density: float | None) -> Innovations:
    """One sensor's log, to be judged as a tracker's."""
    source, top = log._sources[0], float(log.nis[log.accepted].max(initial=0))
    facts: dict[str, Any] = {"associated": True, "suspect": None}
    if source.gate is None and not log.rejected.any() and 0 < top < chi2.isf(NEAR_MISS_TAIL, log.dof.max()):
        # Every tracker has a gate. Whatever it was, these rows are a sample of those within the largest.
        facts |= {"gate": Gate.from_nis(top, "coast")} if source.covariance != "diagonal" else {}
    facts["dropped"] = source.dropped or not log.rejected.any()
    if density is None:
        facts["suspect"] = CLUTTER
    else:
        facts["crowding"] = _crowding(log, real(density, "clutter_density", least=0))
    return replace(_with_misses(log), _sources=(replace(source, **facts),))
