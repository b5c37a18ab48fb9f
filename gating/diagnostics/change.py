"""Where the level of NIS changes, part-way through a log."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from gating._base import chi2
from gating._base.arguments import Bools
from gating.diagnostics.distribution import long_run_variance
from gating.diagnostics.level import typical_scale
from gating.diagnostics.sample import Sample

_FEWEST = 40  # rows needed for the CUSUM test
_EDGE = 8  # the fewest rows on either side of a change


class ChangePoint(NamedTuple):
    row: int
    later: Bools


def find_change(sample: Sample, level: float) -> ChangePoint | None:
    """A CUSUM test on NIS as a probability, on which outliers and a constant error have no hold."""
    rows = np.flatnonzero(sample.eligible)
    if sample.log.track is not None:
        rows = rows[np.argsort(sample.log.t[rows], kind="stable")]
    count = len(rows)
    if count < _FEWEST or (scale := typical_scale(sample.relative[rows])) <= 0:
        return None
    u = np.nan_to_num(chi2.cdf(sample.nis[rows] / scale, sample.log.dof[rows]), nan=1.0)
    bridge = abs(np.cumsum(u - u.mean()))[_EDGE - 1 : -_EDGE]
    split = int(bridge.argmax()) + _EDGE
    rest = np.concatenate([part - part.mean() for part in (u[:split], u[split:])])
    variance = max(long_run_variance(rest)[0], float(u.var()), 1e-12)
    if kolmogorov(bridge.max() / math.sqrt(count * variance)) >= level:
        return None
    # The likeliest place for the change weighs the two ends more than the test does.
    before = np.arange(_EDGE, count - _EDGE + 1)
    row = int(rows[int((bridge / np.sqrt(before * (count - before))).argmax()) + _EDGE])
    if sample.log.track is None:
        return ChangePoint(row, np.arange(len(sample.nis)) >= row)
    return ChangePoint(row, sample.log.t >= sample.log.t[row])
