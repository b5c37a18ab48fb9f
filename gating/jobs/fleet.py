"""Settings for tracking a fleet, read from reports whose identities are known."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gating._base import time
from gating.jobs.job import Job
from gating.models.sensors.position import Position
from gating.tracking.reports import target_density

_MOST = 0.95
"""The settings allow for the usual speed, and the longest silence, of this share of the targets."""


def tracker_table(job: Job) -> dict[str, Any]:
    """The keys of ``[tracker]`` that the ``by`` column settles, for one position sensor. Stated keys stay."""
    stated = job.spec.tracker.model_dump(exclude_unset=True)
    if job.spec.data.by is None or [type(own) for own in job.model.sensors.values()] != [Position]:
        return stated
    (found,) = job.recording.whole().readings.values()
    found = found.take(np.flatnonzero(np.isfinite(found.z).all(axis=1)))
    found = found.take(np.argsort(found.t, kind="stable"))
    t = time.elapsed(found.t, found.t[0])
    names, codes = np.unique(
        np.array(job.recording.table.labels(job.spec.data.by))[found.rows], return_inverse=True
    )
    firsts, silences, speeds = [], [], []
    for code in range(len(names)):
        z, gaps = found.z[codes == code], np.diff(t[codes == code])
        firsts.append(z[0])
        if (apart := gaps > 0).any():
            silences.append(gaps.max())
            speeds.append(np.median((np.diff(z, axis=0)[apart] ** 2).mean(axis=1) / gaps[apart] ** 2))
    if len(speeds) < 2 or not np.quantile(speeds, _MOST):
        return stated
    table = {} if "birth" in stated else {"birth_speed": math.sqrt(np.quantile(speeds, _MOST))}
    singly = len(np.unique(t)) > len(t) / 2 and "clutter_density" not in stated
    if singly and (density := target_density(np.array(firsts))):
        coast = 1.5 * np.quantile(silences, _MOST)
        table |= {"max_coast": coast, "confirm_within": 2 * coast, "target_density": density}
    return {key: float(f"{value:.3g}") for key, value in table.items()} | stated
