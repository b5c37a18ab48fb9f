"""A tracker's history as the tests of its health read it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gating._base import time
from gating._base.arguments import Bools, Floats, Ints
from gating._base.printing import number

if TYPE_CHECKING:
    from gating.innovations import Source
    from gating.models.model import Model
    from gating.tracking.life import Life
    from gating.tracking.records import Record
    from gating.tracking.sensing import Sensing


@dataclass(frozen=True, eq=False)
class Rows:
    """Pairs of a confirmed track and a detection."""

    track: Ints
    """The serial."""
    scan: Ints
    detection: Ints
    """The index among all the run's detections."""
    x: Floats
    """The track's state after that scan."""

    def __getitem__(self, index: Any) -> Rows:
        return Rows(*(column[index] for column in vars(self).values()))

    def __add__(self, other: Rows) -> Rows:
        return Rows(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def by_track(self) -> Rows:
        return self[np.lexsort((self.scan, self.track))]


class History:
    """Measurements are padded with NaN to the widest sensor's."""

    def __init__(
        self,
        records: Sequence[Record],
        model: Model,
        sources: Sequence[Source],
        sensing: Sequence[Sensing],
        life: Life,
    ) -> None:
        self.records, self.model, self.sources, self.sensing, self.life = (
            records,
            model,
            sources,
            sensing,
            life,
        )
        self.sensors, self.axes = list(model.sensors.values()), model.motion._axes
        self.m = max(len(own.cov) for own in self.sensors)
        self.sensor = np.array([record.sensor for record in records], int)
        self.first = np.cumsum([0, *(len(record.owners) for record in records)])
        """The index of each scan's first detection."""
        self.owners = np.concatenate([np.empty(0, int), *(record.owners for record in records)])
        self.scan = np.repeat(np.arange(len(records)), np.diff(self.first))
        """Of each detection."""

    @cached_property
    def t(self) -> Floats:
        """Each scan's seconds since the first."""
        return time.elapsed(np.array([record.t for record in self.records]), self.records[0].t)

    @cached_property
    def z(self) -> Floats:
        z = np.full((len(self.owners), self.m), np.nan)
        for index, own in enumerate(self.sensors):
            if parts := [record.scan.z for record in self.records if record.sensor == index]:
                z[self.sensor[self.scan] == index, : len(own.cov)] = np.concatenate(parts)
        return z

    @cached_property
    def std(self) -> Floats:
        """Of each detection's noise."""
        std = np.full((len(self.sensors), self.m), np.nan)
        for index, own in enumerate(self.sensors):
            std[index, : len(own.cov)] = np.sqrt(own.cov.diagonal())
        std = std[self.sensor[self.scan]]
        for record, first in zip(self.records, self.first, strict=False):
            if len(noise := record.scan.noise):
                std[first : first + len(noise), : noise.shape[1]] = np.linalg.norm(noise, axis=2)
        return np.where(std > 0, std, np.nan)

    @cached_property
    def hits(self) -> Rows:
        """Every detection that a confirmed track took, track by track."""
        n, none = self.model.motion._size, np.empty(0, int)
        counts = [len(record.serial) for record in self.records]
        taken = np.concatenate([none, *(record.detection for record in self.records)])
        rows = np.flatnonzero(taken >= 0)
        scan = np.searchsorted(np.cumsum(counts, dtype=int), rows, side="right")
        states = [record.x[record.detection >= 0, :n] for record in self.records]
        detection = self.first[scan] + taken[rows]
        return Rows(
            self.owners[detection], scan, detection, np.concatenate([np.empty((0, n)), *states])
        ).by_track()

    @cached_property
    def shown(self) -> Rows:
        """Every confirmed track at every scan, in time order. ``detection`` is −1 where it coasted."""
        n, none = self.model.motion._size, np.empty(0, int)
        scan = np.repeat(np.arange(len(self.records)), [len(record.serial) for record in self.records])
        taken = np.concatenate([none, *(record.detection for record in self.records)])
        return Rows(
            np.concatenate([none, *(record.serial for record in self.records)]),
            scan,
            np.where(taken < 0, -1, self.first[scan] + taken),
            np.concatenate([np.empty((0, n)), *(record.x[:, :n] for record in self.records)]),
        )

    def expected(self, scan: Ints, x: Floats) -> Floats:
        """What these scans would read of these states. NaN for a sensor whose argument is not its place."""
        found = np.full((len(x), self.m), np.nan)
        moved = np.array([record.scan.args is not None for record in self.records])[scan]
        groups = np.where(moved, len(self.sensors) + scan, self.sensor[scan])
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(x) else ():
            given = self.records[scan[rows[0]]].scan
            own = self.sensors[given.sensor]
            if given.args is not None:
                if not hasattr(own, "at"):
                    continue
                own = own._with(at=np.asarray(given.args, float))
            with np.errstate(all="ignore"):
                found[rows, : len(own.cov)] = own.scale * own._ideal(self.model.motion, x[rows]) + own.offset
        return found

    def ranges(self, scan: Ints, x: Floats) -> Floats:
        """Of these states, from where these scans were taken."""
        places = np.array([record.scan.station(self.axes) for record in self.records])
        return np.asarray(np.linalg.norm(x[:, : self.axes] - places[scan], axis=1))

    def sees(self, sensor: int, scan: Ints, x: Floats) -> Bools:
        """Whether the tracker expects a sensor to see these states in these scans of its own."""
        sensing, seen = self.sensing[sensor], np.ones(len(x), bool)
        if sensing.view is not None:
            seen = sensing.sees(self.expected(scan, x)[:, : len(sensing.view)])
        return seen if sensing.reach == np.inf else seen & (self.ranges(scan, x) <= sensing.reach)

    def wrapped(self, scan: Ints, difference: Floats) -> Floats:
        """Differences of readings, whose first axis goes with ``scan``."""
        angles = np.array([np.isin(np.arange(self.m), own._angles()) for own in self.sensors])[
            self.sensor[scan]
        ]
        angles = angles.reshape(len(scan), *[1] * (difference.ndim - 2), self.m)
        return np.where(angles, (difference + np.pi) % (2 * np.pi) - np.pi, difference)

    def linearised(self, rows: Rows) -> tuple[Floats, Floats]:
        """z − h(x) and ∂h/∂position, over the noise's std. Both are 0 in components that read more than position."""
        count, axes, step = len(rows.x), self.axes, 1e-3
        steps = np.vstack([np.zeros(rows.x.shape[1]), np.eye(axes, rows.x.shape[1]) * step])
        steps = np.vstack([steps, step * np.sqrt(np.arange(rows.x.shape[1]).clip(axes - 1) - axes + 1)])
        x = (rows.x[:, None] + steps).reshape(-1, rows.x.shape[1])
        h = self.expected(np.repeat(rows.scan, len(steps)), x).reshape(count, len(steps), self.m)
        std = self.std[rows.detection]
        slopes = self.wrapped(rows.scan, h[:, 1:] - h[:, :1]) / (step * std[:, None])
        residual = self.wrapped(rows.scan, self.z[rows.detection] - h[:, 0]) / std
        usable = np.isfinite(residual + slopes.sum(axis=1)) & (abs(slopes[:, -1]) < 1e-9)
        return np.where(usable, residual, 0), np.where(usable[:, None], slopes[:, :-1], 0).mT

    @cached_property
    def noise(self) -> float:
        """The typical error of a detection's position, along its worst axis. It is 0 if no track shows it."""
        if not len(hits := self.hits.x):
            return 0.0
        least = np.linalg.svd(self.linearised(self.hits[:: len(hits) // 200 + 1])[1], compute_uv=False)[:, -1]
        return float(np.median(1 / least[least > 0])) if least.any() else 0.0

    def when(self, scan: Any) -> str:
        t = self.records[scan].t
        return time.stamp(t) if time.is_date(np.array([t])) else f"{time.stamp(t)} s"

    def where(self, row: int) -> str:
        """The time and the place of a hit."""
        place = ", ".join(number(value, 4) for value in self.hits.x[row, : self.axes])
        return f"at {self.when(self.hits.scan[row])}, near ({place})"
