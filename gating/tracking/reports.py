"""Association for reports that come one at a time, by where they are and by when they come.

A report at z goes to the track with the greatest intensity h(gap) p(z), where h is the rate at which that track
reports, so long after its last. If the intensity of targets not yet heard from is greater still, it starts a track.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gating._base.arguments import Bools, Floats
from gating.association.assignment import most_saving
from gating.tracking.bank import Pairs
from gating.tracking.life import Tracks
from gating.tracking.matching import NearestNeighbour

PACED_GATE = 0.99999
"""The density of targets decides what starts a track, so the gate should not."""
_SPAN = 1000.0
"""A gap of which nothing is known is log-uniform, over this ratio up to ``max_coast``."""
_CHANGE = 0.02
"""The chance that a target's next gap has nothing to do with its pace."""
_GONE, _GONE_IF_NEW = 0.01, 0.3
"""The odds that a track will never report again, and the same after a single report."""


@dataclass(frozen=True, eq=False)
class MostIntense(NearestNeighbour):
    target_density: float
    max_coast: float

    def any_gap(self, gap: Any) -> tuple[Floats, Floats]:
        """The density f of a gap at any pace, and the chance S of a longer one."""
        shifted, log_span = np.minimum(gap, self.max_coast) + self.max_coast / _SPAN, math.log1p(_SPAN)
        return 1 / (shifted * log_span), 1 - np.log(shifted * _SPAN / self.max_coast) / log_span

    def log_prior(self, tracks: Tracks, now: float) -> Floats:
        """ln h of each track, less the log intensity of new targets, which is greatest as tracking starts."""
        gap, new = now - tracks.last_hit, np.isnan(tracks.pace)
        pace, w = np.where(new, 1.0, tracks.pace), np.where(new, 1.0, _CHANGE)
        S = 1 / (1 + (gap / pace) ** 2)  # log-logistic, with the pace as its median
        f_any, S_any = self.any_gap(gap)
        f, S = (1 - w) * 2 * gap * (S / pace) ** 2 + w * f_any, (1 - w) * S + w * S_any
        h = f / (S + np.where(new, _GONE_IF_NEW, _GONE))
        return np.asarray(np.log(h / (self.target_density * self.any_gap(now)[0])))

    def best(self, pairs: Pairs) -> Bools:
        return most_saving(pairs, pairs.log_likelihood)


def target_density(points: Any) -> float:
    """One point in a ball that reaches its nearest neighbour, where that is as near as for the median point."""
    points = np.unique(points, axis=0)
    count, m = points.shape
    if count < 2:
        return 0.0
    radii = np.asarray(KDTree(points).query(points, 2)[0])[:, 1]
    ball = math.pi ** (m / 2) / math.gamma(m / 2 + 1)
    return float(1 / (ball * np.median(radii) ** m))
