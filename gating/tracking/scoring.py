"""A tracker's tracks against labelled targets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from gating._base import time
from gating._base.arguments import Bools, Floats, Ints, real
from gating._base.printing import listed
from gating.errors import GatingError
from gating.metrics import Evaluation, evaluate
from gating.reference import Reference
from gating.tracking.health.history import History, Rows
from gating.tracking.results import Tracking

_NEAR, _SIGMAS = 2.0, 4.0
"""A track is near a target within this many cut-offs. By default the cut-off is this many errors of a detection."""
_LASTING, _UNLABELLED = 20, 0.05
"""Tracks of so many hits are no clutter. A scene is labelled in part if this share of their hits is near no target."""


def default_cutoff(trackings: Sequence[Tracking]) -> float:
    if not (noise := max(own._history.noise for own in trackings)):
        raise GatingError("No track shows how large a detection's error is, so give the cutoff (--cutoff).")
    return float(f"{_SIGMAS * noise:.2g}")


@dataclass(frozen=True, eq=False)
class Labels:
    """The true targets at those of a run's scans that have any. Of scans at one time, the last counts."""

    scan: Ints
    targets: list[tuple[Any, Floats]]
    """Their identities and positions."""
    cutoff: float
    axes: int

    @classmethod
    def of(cls, truth: Any, tracking: Tracking, cutoff: float) -> Labels:
        """``truth`` is a table of ``t``, ``target`` and the position. Each target is interpolated as a `Reference`."""
        motion = tracking._model.motion
        names = list(motion._state_names()[: motion._axes or 2])
        if not hasattr(truth, "columns"):
            raise GatingError(f"For scans, truth must be a table with t, target and {listed(names)}.")
        if missing := [name for name in ("t", "target", *names) if name not in truth.columns]:
            raise GatingError(
                f"The truth has no column {missing[0]!r}. It needs t, target and {listed(names)}."
            )
        if not len(truth := truth.dropna(subset=["t", "target", *names])):
            raise GatingError("The truth has no row with a time, a target and a position.")
        t = np.array([record.t for record in tracking._records])
        scans = np.flatnonzero(np.append(t[1:] != t[:-1], True))
        parts = []
        for code, (_, own) in enumerate(truth.groupby("target", sort=False)):
            x = Reference(own["t"], own[names], names)._at(t[scans])[0]
            parts.append(pd.DataFrame(x, scans).assign(target=code).dropna())
        if not len(found := pd.concat(parts).sort_index(kind="stable")):
            given = time.times(truth["t"])
            raise GatingError(
                f"The truth shares no time with the scans. It goes from {time.stamp(given.min())} to "
                f"{time.stamp(given.max())}, and they go from {time.stamp(t[0])} to {time.stamp(t[-1])}."
            )
        scan, starts = np.unique(found.index, return_index=True)
        blocks = np.split(found.to_numpy(float), starts[1:])
        targets = [(own[:, -1].astype(int), own[:, :-1]) for own in blocks]
        return cls(scan, targets, real(cutoff, "cutoff", above=0), len(names))

    def _nearest(self, rows: Rows) -> tuple[Floats, Floats]:
        """For each row, the distance to the nearest target of its scan, if that is near, and that target's place."""
        x, reach = np.concatenate([own[1] for own in self.targets]), _NEAR * self.cutoff
        scan = np.repeat(self.scan, [len(own[0]) for own in self.targets])
        points = np.column_stack([rows.x[:, : self.axes], 2 * reach * rows.scan])
        distance, index = KDTree(np.column_stack([x, 2 * reach * scan])).query(
            points, distance_upper_bound=reach
        )
        return np.asarray(distance), x[np.minimum(index, len(x) - 1)]

    def _labelled(self, hits: Rows) -> Rows:
        return hits[np.isin(hits.scan, self.scan)]

    def is_partial(self, history: History) -> bool:
        """Whether the scene holds lasting targets that have no label."""
        hits = self._labelled(history.hits)
        hits = hits[np.bincount(hits.track)[hits.track] >= _LASTING]
        return bool(len(hits.x) and np.isinf(self._nearest(hits)[0]).mean() > _UNLABELLED)

    def errors(self, history: History, scans: Bools) -> tuple[Ints, Floats]:
        """For each hit on a target in these scans: its sensor, and its mean squared true error over the claimed one."""
        hits = self._labelled(history.hits[scans[history.hits.scan]])
        distance, x = self._nearest(hits)
        hits = Rows(hits.track, hits.scan, hits.detection, np.hstack([x, hits.x[:, self.axes :]]))
        if not len((hits := hits[distance < self.cutoff]).x):
            return hits.scan, np.empty(0)
        residual = history.linearised(hits)[0]
        return history.sensor[hits.scan], (residual**2).sum(axis=1) / np.maximum(
            (residual != 0).sum(axis=1), 1
        )

    def score(self, tracking: Tracking, near: bool, part: Bools | None = None) -> Evaluation:
        """With ``near``, a track far from every target counts for nothing. ``part`` picks some of the scans."""
        targets, tracks = [], []
        for k in range(len(self.scan)) if part is None else np.flatnonzero(part).tolist():
            record, (_, x) = tracking._records[self.scan[k]], self.targets[k]
            track, places = record.track, record.x[:, : self.axes]
            if near:
                kept = (((places[:, None] - x) ** 2).sum(axis=2) < (_NEAR * self.cutoff) ** 2).any(axis=1)
                track, places = track[kept], places[kept]
            targets.append(self.targets[k])
            tracks.append((track, places))
        return evaluate(targets, tracks, self.cutoff, ndim=self.axes)
