"""What sensors that have a place share. d is the offset from that place to the target.

A height that is not given is 0, for the place and for the state alike.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from gating._base.arguments import Floats, assign, floats, frozen, instance, rows, vector
from gating._kernels.compile import inline
from gating._kernels.fields import Array
from gating._kernels.function import Code, Function
from gating.errors import GatingError
from gating.models.motions.base import BaseMotion
from gating.models.part import Inputs
from gating.models.sensors.named import Named

AXES, COMPASS = 6, 7
"""p holds the station's (x, y, z, vx, vy, vz), and then these: how many axes the state has, and 1 for a compass."""


@inline
def station(h: Function) -> Array:
    """The row's own place, if it has one, and else ``at``."""
    return h.p if math.isnan(h.arg[0]) else h.arg


@inline
def offset(h: Function) -> tuple[float, float, float]:
    """d."""
    place = station(h)
    return h.x[0] - place[0], h.x[1] - place[1], (h.x[2] if h.p[AXES] == 3 else 0.0) - place[2]


@inline
def measure_range(h: Function, i: int, dx: float, dy: float, dz: float) -> bool:
    """Component i is r = |d|, with gradient d / r. False at r = 0."""
    r = math.sqrt(dx * dx + dy * dy + dz * dz)
    if r == 0.0:
        return False
    inverse = 1.0 / r
    h.value[i], h.jacobian[i, 0], h.jacobian[i, 1] = r, dx * inverse, dy * inverse
    if h.p[AXES] == 3:
        h.jacobian[i, 2] = dz * inverse
    return True


@inline
def measure_bearing(h: Function, i: int, dx: float, dy: float) -> bool:
    """Component i is atan2(dy, dx), or atan2(dx, dy) on a compass. False at, above and below the place."""
    squared = dx * dx + dy * dy
    if squared == 0.0:
        return False
    slope = (-1.0 if h.p[COMPASS] else 1.0) / squared
    h.jacobian[i, 0], h.jacobian[i, 1] = -dy * slope, dx * slope
    h.value[i] = math.atan2(dx, dy) if h.p[COMPASS] else math.atan2(dy, dx)
    return True


@inline
def move_to(h: Function, ground_range: float, bearing: float) -> None:
    """Put x and y at this level distance and bearing from the place."""
    place, cos, sin = station(h), math.cos(bearing), math.sin(bearing)
    h.x[0] = place[0] + ground_range * (sin if h.p[COMPASS] else cos)
    h.x[1] = place[1] + ground_range * (cos if h.p[COMPASS] else sin)


@dataclass(frozen=True, eq=False)
class Placed(Named):
    """A sensor whose readings depend on a place: ``at``, or each row's argument."""

    _keys: ClassVar[dict[str, Any]] = {"at": list[float]}
    _names: ClassVar[tuple[str, ...]]
    """Of its components."""
    _code: ClassVar[Code]
    _inverse: ClassVar[Code | None] = None
    _layouts: ClassVar[dict[int, tuple[str, ...]]] = {2: ("x", "y"), 3: ("x", "y", "z")}
    """What a row's argument holds, by its length."""
    at: Any = (0.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.at is None and type(self).at is None:
            return
        if len(at := vector(self.at, "at")) not in (2, 3):
            raise GatingError(f"at must be a vector of 2 or 3, (x, y) or (x, y, z), but has {len(at)}.")
        assign(self, at=frozen(at))

    def _needs(self, axes: tuple[str, ...]) -> tuple[str, ...]:
        return axes

    def _component_names(self, motion: BaseMotion) -> tuple[str, ...]:
        if (axes := self._axes_of(motion)) not in (2, 3):
            raise GatingError(
                f"{type(self).__name__} needs a position on 2 or 3 axes, but {type(motion).__name__} has {axes}."
            )
        self._recipes(motion)
        return self._names

    def _inverts(self, axes: int) -> bool:
        """Whether one reading gives the position on so many axes."""
        return type(self)._inverse is not None

    def _starts_exactly(self, motion: BaseMotion) -> bool:
        return self._inverts(self._axes_of(motion)) and super()._starts_exactly(motion)

    def _fitted(self, motion: BaseMotion) -> Self:
        return super()._fitted(motion)._with(_locates=self._inverts(self._axes_of(motion)))

    def _settings(self, axes: int) -> Floats:
        """p. With no ``at``, it begins with NaN."""
        p, at = np.zeros(COMPASS + 1), (math.nan,) if self.at is None else self.at
        p[: len(at)], p[AXES] = at, axes
        return p

    def _observer(self, axes: int, n: int, m: int, inputs: Inputs) -> Function:
        kind, p, blind = type(self), self._settings(axes), not self._inverts(axes)
        return Function.of(kind._code, n, m, p, inverse=kind._inverse, blind=blind, arg=inputs.arg)

    def _arguments(self, args: Any, name: str, objects: list[Any]) -> Floats:
        values = floats(args, label := f"args of sensor {name!r}")
        values = rows(values, label, 2 if values.shape in ((0,), (2,)) else None)
        if (layout := self._layouts.get(values.shape[1])) is None:
            forms = " or ".join(f"({', '.join(names)})" for names in self._layouts.values())
            raise GatingError(f"{label} must be {forms} for each row, but has shape {np.shape(args)}.")
        full = self._layouts[max(self._layouts)]
        stations = np.zeros((len(values), len(full)))
        stations[:, [full.index(entry) for entry in layout]] = values
        return stations

    def _place(self, args: Any) -> Floats | None:
        return np.asarray(self.at if args is None else self._arguments([args], "", [])[0, :3])

    def _offsets(self, axes: int, y: Floats) -> tuple[Any, Floats]:
        """For a simulation: dx + i dy, and dz, for rows of quantities that begin with the position."""
        height = y[:, 2] if axes == 3 else np.zeros(len(y))
        return y[:, 0] + 1j * y[:, 1] - complex(*self.at[:2]), height - self.at[2:].sum()


@dataclass(frozen=True, eq=False)
class Directional(Placed):
    """One of them that measures a bearing."""

    _keys: ClassVar[dict[str, Any]] = {**Placed._keys, "compass": bool}
    compass: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        instance(self.compass, "compass", bool)

    def _settings(self, axes: int) -> Floats:
        p = super()._settings(axes)
        p[COMPASS] = self.compass
        return p

    def _bearings(self, level: Any) -> Floats:
        """For a simulation: the bearings of dx + i dy."""
        return np.asarray(np.angle(1j * level.conj() if self.compass else level))

    def _in_plane(self, ground_range: Floats, bearing: Floats) -> Floats:
        """Rows of (x, y) at these level distances and bearings from ``at``."""
        level = ground_range * np.exp(1j * (np.pi / 2 - bearing if self.compass else bearing))
        return np.asarray(self.at[:2] + np.column_stack([level.real, level.imag]))
