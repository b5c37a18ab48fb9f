"""A sensor of position."""

from typing import Any

import numpy as np

from gating._base.arguments import Floats, floats
from gating.errors import GatingError
from gating.models.sensors.named import OnEveryAxis


class Position(OnEveryAxis, type="position"):
    """Measures the position on every axis.

    A row's sensor argument is the sensor's own place. That changes no reading, and serves a tracker's ``max_range``.
    """

    _locates = True
    _columns = (("x", "y", "z"), ("px", "py", "pz"), ("east", "north", "up"), ("easting", "northing"))
    _geodetic = True

    def _needs(self, axes: tuple[str, ...]) -> tuple[str, ...]:
        return axes

    def _places(self, z: Floats) -> Floats:
        return z[:, :2]

    def _arguments(self, args: Any, name: str, objects: list[Any]) -> Floats:
        places = floats(args, label := f"args of sensor {name!r}")
        if places.size and (places.ndim != 2 or places.shape[1] not in (2, 3)):
            raise GatingError(f"{label} must be its place, (x, y) or (x, y, z), for each row.")
        return np.zeros((len(places), 1))

    def _place(self, args: Any) -> Floats | None:
        return None if args is None else np.asarray(args, float)
