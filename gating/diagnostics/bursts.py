"""Stretches in which the gate rejects so much that too few undisturbed rows are left to judge."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gating._base.arguments import Bools
from gating.diagnostics.level import HIGH_BULK, typical_scale
from gating.diagnostics.rejections import Rejections
from gating.diagnostics.sample import Sample

_ALLOWANCE = 3.0
"""After one rejection, an honest filter that coasts is likelier to make another. This bounds by how much."""


@dataclass(frozen=True, eq=False)
class Burst:
    rows: Bools
    rejections: Rejections
    confined: bool
    """The rest of the log has no more rejections than it should."""


def find_burst(sample: Sample, chance: float, tolerance: float) -> Burst | None:
    """The stretch in which runs of rejections most often begin, if chance or outliers cannot explain it."""
    if sample.gate is None or sample.log.track is not None or not sample.outside.any():
        return None
    usual = _ALLOWANCE * float(sample.gate._rejection_rate(sample.log.dof.max(), tolerance))
    if usual >= 0.5:
        return None
    raised, opening = max(0.2, math.sqrt(usual)), np.r_[True, ~sample.outside[:-1]]
    usual = max(usual, 1e-3)
    evidence = np.where(sample.outside, math.log(raised / usual), math.log((1 - raised) / (1 - usual)))
    walk = np.r_[0.0, np.cumsum(evidence * opening)]
    rise = walk - np.minimum.accumulate(walk)
    end = int(np.argmax(rise))
    if rise[end] < math.log(len(walk) / chance):
        return None
    rows = np.zeros(len(opening), bool)
    rows[int(np.argmin(walk[:end])) : end] = True
    if np.isfinite(sample.nis[rows]).all() and typical_scale(sample.relative[rows]) < HIGH_BULK:
        return None
    inside, rest = (Rejections.of(replace(sample, eligible=opening & part)) for part in (rows, ~rows))
    return Burst(rows, inside, rest.total >= 40 and rest.count <= usual * rest.total)
