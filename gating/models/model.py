"""A motion together with the sensors that observe it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gating._base import time
from gating._base.arguments import Floats, assign, frozen, one_of, real
from gating.errors import GatingError
from gating.models.motions.base import BaseMotion
from gating.models.sensors.base import BaseSensor

DEFAULT_SENSOR = "sensor"
METHODS = ("extended", "unscented")


class AddedState(NamedTuple):
    """One component of a sensor's wander."""

    sensor: str
    component: int
    std: float
    tau: float


@dataclass(frozen=True, eq=False, init=False)
class Model:
    """A motion and its sensors.

    Parameters
    ----------
    motion
        Such as ``ConstantVelocity(ndim=2, q=0.5)``.
    sensors
        One sensor, which is then named ``"sensor"``, or a dict of them by name.
    method : {"extended", "unscented"}
        How the filter carries its uncertainty through what is not linear: by Jacobians, or by sigma points.
    margin : float
        Q and R are this many times what the scatter of the measurements alone needs, to cover slow sensor error.
        The filter runs them as they stand, and weighs any modes and outliers by the scatter.
        Tests of the innovations divide S by it, and caution is then no fault.
    """

    motion: Any
    sensors: Mapping[str, Any]
    method: str
    margin: float
    _dropped = frozenset[str]()

    def __init__(
        self,
        motion: BaseMotion,
        sensors: BaseSensor | Mapping[str, BaseSensor],
        *,
        method: str = "extended",
        margin: float = 1.0,
    ) -> None:
        one_of(method, "method", METHODS)
        margin = real(margin, "margin", least=1)
        if not isinstance(motion, BaseMotion):
            raise GatingError(f"motion must be a motion model, such as ConstantVelocity, got {motion!r}.")
        given = sensors if isinstance(sensors, Mapping) else {DEFAULT_SENSOR: sensors}
        if not given:
            raise GatingError("A model needs at least one sensor.")
        bound = {}
        for name, sensor in given.items():
            if not isinstance(name, str) or not isinstance(sensor, BaseSensor):
                raise GatingError(
                    f"sensors must be a sensor, such as Position, or a dict of them by name, got {sensors!r}."
                )
            try:
                bound[name] = sensor._fitted(motion)
            except GatingError as error:
                raise GatingError(f"Sensor {name!r}: {error}") from error.__cause__
        assign(self, motion=motion, sensors=MappingProxyType(bound), method=method, margin=margin)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The name of each state, in order: the motion's, and then those of the sensors' wander."""
        added = (
            f"wander_{own.sensor}_{self.sensors[own.sensor]._component_names(self.motion)[own.component]}"
            for own in self._wanders()
        )
        return (*self.motion._state_names(), *added)

    def matrices(self, dt: float) -> tuple[Floats, Floats]:
        """Return F and Q of a linear motion over a step of ``dt`` seconds, to paste into another filter.

        Their rows are the motion's states, without those of any wander. Q holds the margin, as R does.
        """
        F, Q = self.motion._matrices(time.duration(dt, "dt"))
        return F, Q

    def _wanders(self) -> list[AddedState]:
        return [
            AddedState(name, component, std, sensor.wander.tau)
            for name, sensor in self.sensors.items()
            if sensor.wander
            for component, std in enumerate(np.broadcast_to(sensor.wander.std, len(sensor.cov)).tolist())
            if std
        ]

    def _delays(self) -> tuple[float, ...]:
        return tuple(sensor.delay for sensor in self.sensors.values())

    def _index(self, sensor: str | None) -> int:
        """A sensor's place among the sensors. ``None``, or the default name, stands for the only one."""
        names = list(self.sensors)
        if sensor in (None, "sensor") and len(names) == 1:
            return 0
        if sensor not in names:
            problem = "Say which sensor measured this" if sensor is None else f"There is no sensor {sensor!r}"
            raise GatingError(f"{problem}: the model has {', '.join(map(repr, names))}.")
        return names.index(sensor)

    def _with(self, motion: BaseMotion, sensors: Mapping[str, BaseSensor]) -> Model:
        """The same model with parts that differ only in their parameters."""
        twin = object.__new__(Model)
        assign(twin, **vars(self) | {"motion": motion, "sensors": MappingProxyType(dict(sensors))})
        return twin

    def _with_sensor(self, name: str, **settings: Any) -> Model:
        name = list(self.sensors)[self._index(name)]
        return self._with(self.motion, {**self.sensors, name: self.sensors[name]._with(**settings)})

    def _without(self, name: str) -> Model:
        """With no such sensor. Rows of it are then passed over."""
        twin = self._with(self.motion, {key: own for key, own in self.sensors.items() if key != name})
        assign(twin, _dropped=self._dropped | {name})
        return twin

    def _times(self, factors: Mapping[str, float], margin: float | None = None) -> Model:
        """With noises multiplied by the factors, which are named as a fit's parameters are and hold any new margin."""
        model = self._with_margin(margin or self.margin)
        motion, sensors, c, used = model.motion, dict(model.sensors), model.margin / self.margin, set[str]()

        def factor(*names: str) -> float | None:
            used.update(names)
            return max((factors[own] / c for own in names if own in factors), default=None)

        for Q in motion._parameters():
            if own := factor("Q", Q.name):
                motion = motion._with(**Q.attributes(motion, np.log([own])))
        for name, sensor in sensors.items():
            labels = [f"R[{own}]" for own in (name, DEFAULT_SENSOR)[: 1 + (len(sensors) == 1)]]
            parts = (
                factor(*labels, *(f"{label}[{key}]" for label in labels for key in (component, k))) or 1.0
                for k, component in enumerate(sensor._component_names(motion))
            )
            if ((each := np.array(list(parts))) != 1).any():
                cov = frozen(sensor.cov * np.sqrt(np.outer(each, each)))
                sensors[name] = sensor._with(
                    std=None, cov=cov, row_scale=sensor.row_scale * float(each.max())
                )
        if unknown := factors.keys() - used:
            raise GatingError(
                f"This model has no {min(unknown)}. Its sensors are {', '.join(map(repr, sensors))}."
            )
        return model._with(motion, sensors)

    def _with_margin(self, margin: float) -> Model:
        """The same scatter under another margin. Every noise grows alike, so the gains stay as they are."""
        if (c := margin / self.margin) == 1:
            return self
        motion, sensors = self.motion, {}
        for Q in self.motion._parameters():
            motion = motion._with(**Q.attributes(motion, np.log([c]))) if Q.start.any() else motion
        for name, own in self.sensors.items():
            wander = own.wander and replace(own.wander, std=own.wander.std * c**0.5)
            noise = {"std": None, "cov": frozen(own.cov * c), "row_scale": own.row_scale * c}
            sensors[name] = own._with(**noise, wander=wander, jitter=own.jitter * c**0.5)
        return self._with(motion, sensors)._labelled(margin)

    def _labelled(self, margin: float) -> Model:
        """The same values, said to hold this margin."""
        twin = self._with(self.motion, self.sensors)
        assign(twin, margin=margin)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            partial(Model, method=self.method, margin=self.margin),
            (self.motion, dict(self.sensors)),
            {"_dropped": self._dropped},
        )

    def __repr__(self) -> str:
        method = "" if self.method == "extended" else f", method={self.method!r}"
        margin = "" if self.margin == 1 else f", margin={self.margin:g}"
        return f"Model({self.motion!r}, {dict(self.sensors)!r}{method}{margin})" + "".join(
            f", {name} with {key}={value!r}"
            for name, own in self.sensors.items()
            for key, value in own._errors().items()
        )
