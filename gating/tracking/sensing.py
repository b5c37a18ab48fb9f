"""What a tracker may know of each sensor besides its noise: what it sees, how often, and among what clutter."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats, matrix, real
from gating.errors import GatingError
from gating.gate import Gate
from gating.models.model import Model


@dataclass(frozen=True, eq=False)
class Sensing:
    detection: float | None
    density: float | None
    view: Floats | None
    angles: tuple[int, ...]
    reach: float = math.inf

    def sees(self, expected: Floats) -> Bools:
        if self.view is None:
            return np.ones(len(expected), bool)
        offset = expected - self.view[:, 0]
        offset[:, self.angles] %= 2 * np.pi
        return np.asarray(((offset >= 0) & (offset <= self.view[:, 1] - self.view[:, 0])).all(axis=1))

    def hit_scores(self, log_likelihood: Floats) -> Floats:
        """ln[Pd p(z) / density]: how much likelier each detection is its track's than clutter."""
        assert self.detection is not None
        assert self.density is not None
        return math.log(self.detection / self.density) + log_likelihood

    def miss_score(self, gate: Gate | None, m: int) -> float:
        """ln(1 − Pd Pg)."""
        assert self.detection is not None
        return math.log(max(1 - self.detection * _passing(gate, m), 1e-12))


@lru_cache(64)
def _passing(gate: Gate | None, m: int) -> float:
    return 1.0 if gate is None else 1 - float(gate._rejection_rate(m))


def volume_of(model: Model, name: str) -> str:
    """The volume of which a sensor's clutter is a density, in words."""
    sensor = model.sensors[name]
    return " × ".join(
        f"{component} (rad)" if k in sensor._angles() else component
        for k, component in enumerate(sensor._component_names(model.motion))
    )


def _by_sensor(model: Model, value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        return [value] * len(model.sensors)
    for name in value:
        model._index(name)
    return [value.get(name) for name in model.sensors]


def sensing_of(
    model: Model, detection: Any = None, density: Any = None, view: Any = None, reach: Any = None
) -> list[Sensing]:
    """Each argument is one value for all sensors, or a dict by sensor."""
    found = []
    given = zip(
        model.sensors.items(), *(_by_sensor(model, v) for v in (detection, density, view, reach)), strict=True
    )
    for (name, sensor), pd, clutter, bounds, far in given:
        if detection is not None or density is not None:
            if pd is None or clutter is None:
                raise GatingError(
                    f"Give detection_probability and clutter_density together, for sensor {name!r} too."
                )
            pd, clutter = (
                real(pd, "detection_probability", above=0),
                real(clutter, "clutter_density", above=0),
            )
            if pd > 1:
                raise GatingError(f"detection_probability must be at most 1, got {pd:g}.")
        if bounds is not None:
            bounds = matrix(bounds, f"field_of_view of sensor {name!r}", (len(sensor.cov), 2))
            if (bounds[:, 0] >= bounds[:, 1]).any():
                raise GatingError(
                    f"field_of_view of sensor {name!r} must give [low, high] for each component."
                )
            if any(np.ptp(bounds[axis]) > 2.001 * np.pi for axis in sensor._angles()):
                raise GatingError(
                    f"field_of_view of sensor {name!r} spans more than a circle. Angles are in radians, "
                    "unless the sensor's table in a file says degrees = true."
                )
        if far is not None and not model.motion._axes:
            raise GatingError(
                "max_range needs a motion whose states begin with the position: x, y and so on."
            )
        far = math.inf if far in (None, math.inf) else real(far, "max_range", above=0)
        found.append(Sensing(pd, clutter, bounds, sensor._angles(), far))
    return found
