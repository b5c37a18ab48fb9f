"""One scan as it is given, checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gating._base import covariance, time
from gating._base.arguments import Floats, collected, rows
from gating.errors import GatingError
from gating.models.model import Model
from gating.models.sensors.position import Position


@dataclass(frozen=True, eq=False)
class Detections:
    t: Any
    """When they were measured, which is the stamp less the sensor's delay."""
    sensor: int
    z: Floats
    noise: Floats
    """The root of each one's own R. It has length 0 if they have the sensor's."""
    args: Any
    """The sensor's argument for this scan, such as its place, or None."""
    place: Floats | None = None
    """Where the sensor stood, if that is known."""

    @classmethod
    def of(
        cls, model: Model, number: int, t: Any, z: Any, sensor: str | None, cov: Any, args: Any
    ) -> Detections:
        index, when = model._index(sensor), time.times(t, "t", 1)[0]
        name, own = list(model.sensors.items())[index]
        if own.delay:
            when = time.earlier(np.array([when]), own.delay)[0]
        z = np.array(rows(z, f"z of scan {number}", m := len(own.cov)), order="C")
        noise = np.empty((0, m, m))
        if cov is not None and len(z):
            label = f"cov of scan {number}"
            if np.ndim(cov) == 2 and np.shape(cov) != (
                m,
                m,
            ):  # rows of variances would be misread whenever D = m
                raise GatingError(f"{label} must have shape (D, {m}, {m}), or ({m}, {m}) for all detections.")
            noise = covariance.root(covariance.expand_rows(cov, label, len(z), m) * own.row_scale, label)
        if args is not None:
            own._arguments([args], name, [])
        elif getattr(own, "at", ()) is None:
            raise GatingError(f"Sensor {name!r} has no place, so scan {number} must give one in args.")
        used = None if isinstance(own, Position) else args
        return cls(when, index, z, np.array(noise, order="C"), used, own._place(args))

    def ranges(self, positions: Floats) -> Floats:
        """From the sensor's place, or else from the origin. A height that is not given is 0."""
        return np.asarray(np.linalg.norm(positions - self.station(positions.shape[1]), axis=1))

    def station(self, axes: int) -> Floats:
        """The place on so many axes."""
        return np.append(() if self.place is None else self.place, np.zeros(axes))[:axes]

    def take(self, index: Any) -> tuple[Floats, Floats]:
        """z and ``noise`` of some of them."""
        return self.z.take(index, 0), self.noise[index] if len(self.noise) else self.noise


def unpacked(scan: Any, number: int) -> tuple[Any, Any, str | None, dict[str, Any]]:
    """t, z, the sensor's name and the keywords of `Tracker.step`, from an item of a list of scans."""
    if isinstance(scan, tuple | list) and 2 <= len(scan) <= 4:
        t, z, sensor, more = (*scan, None, None)[:4]
        if isinstance(sensor, str | None) and (
            more is None or (isinstance(more, Mapping) and set(more) <= {"cov", "args"})
        ):
            return t, z, sensor, dict(more or {})
    raise GatingError(
        f"Scan {number} must be (t, z) or (t, z, sensor), with the sensor's name, got {type(scan).__name__}. "
        'A fourth item may be a dict with the "cov" of the detections, and "args" for a sensor that moves.'
    )


def in_true_order(model: Model, scans: Iterable[Any]) -> Iterable[Any]:
    """Scans by when they were measured, if their sensors' delays differ."""
    if len(set(delays := model._delays())) == 1:
        return scans
    given = collected(scans)
    if not given or not all(isinstance(scan, tuple | list) and len(scan) >= 3 for scan in given):
        return given
    t = time.earlier(
        time.times([scan[0] for scan in given]), np.take(delays, [model._index(scan[2]) for scan in given])
    )
    return [given[k] for k in np.argsort(t, kind="stable")]
