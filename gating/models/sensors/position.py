"""A sensor of position."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from gating._base.arguments import Floats, assign, floats, frozen, vector
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.models.motions.base import BaseMotion
from gating.models.part import Inputs
from gating.models.sensors.named import OnEveryAxis


def _observe(h: Function) -> bool:
    """The axes come first in x, and then the heading. p holds the mount, and the number of axes."""
    axes = int(h.p[2])
    cos, sin = math.cos(h.x[axes]), math.sin(h.x[axes])
    dx, dy = h.p[0] * cos - h.p[1] * sin, h.p[0] * sin + h.p[1] * cos
    for i in range(axes):
        h.value[i], h.jacobian[i, i] = h.x[i], 1.0
    h.value[0], h.value[1] = h.x[0] + dx, h.x[1] + dy
    h.jacobian[0, axes], h.jacobian[1, axes] = -dy, dx
    return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Position(OnEveryAxis, type="position"):
    """Measures the position on every axis.

    ``mount=(forward, left)`` is the antenna's place on a vehicle whose motion has the state ``heading``.
    A row's sensor argument is the sensor's own place. That changes no reading, and serves a tracker's ``max_range``.
    """

    mount: Any = field(default=None, repr=False)
    _keys: ClassVar = {"mount": list[float]}
    _locates = True
    _columns = (("x", "y", "z"), ("px", "py", "pz"), ("east", "north", "up"), ("easting", "northing"))
    _geodetic = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mount is not None:
            if len(mount := vector(self.mount, "mount")) != 2:
                raise GatingError(f"mount must be (forward, left), but has {len(mount)} values.")
            assign(self, mount=frozen(mount))

    def _needs(self, axes: tuple[str, ...]) -> tuple[str, ...]:
        return axes if self.mount is None else (*axes, "heading")

    def _component_names(self, motion: BaseMotion) -> tuple[str, ...]:
        if self.mount is None:
            return super()._component_names(motion)
        if not self._takes_mount(motion):
            raise GatingError(
                "mount needs a motion with the states x, y and heading, such as Unicycle or CTRV."
            )
        return super()._component_names(motion)[:-1]

    def _takes_mount(self, motion: BaseMotion) -> bool:
        return {"x", "y", "heading"} <= {*motion._state_names()}

    def _observer(self, axes: int, n: int, m: int, inputs: Inputs) -> Function:
        if self.mount is None:
            return super()._observer(axes, n, m, inputs)
        return Function.of(_observe, n, m, [*self.mount, axes], blind=True)

    def _reading(self, axes: int, y: Floats) -> Floats:
        if self.mount is None:
            return y
        arm = complex(*self.mount) * np.exp(1j * y[:, axes])
        return np.asarray(y[:, :axes] + np.column_stack([arm.real, arm.imag, 0 * arm.real])[:, :axes])

    def _starts_exactly(self, motion: BaseMotion) -> bool:
        return self.mount is None and super()._starts_exactly(motion)

    def _places(self, z: Floats) -> Floats:
        return z[:, :2]

    def _arguments(self, args: Any, name: str, objects: list[Any]) -> Floats:
        places = floats(args, label := f"args of sensor {name!r}")
        if places.size and (places.ndim != 2 or places.shape[1] not in (2, 3)):
            raise GatingError(f"{label} must be its place, (x, y) or (x, y, z), for each row.")
        return np.zeros((len(places), 1))

    def _place(self, args: Any) -> Floats | None:
        return None if args is None else np.asarray(args, float)
