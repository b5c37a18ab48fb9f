"""A reading that runs the other way: a negated rate, or a heading from a compass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gating.diagnostics.cause import Cause
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetSensor
from gating.fitting.extensions.extension import Lead, Pace, Probe, Scope, SensorError
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.models.parameters import Setting


class Reversed(Cause):
    headlines: ClassVar = {"sign": "a sensor's readings run the other way"}


class Sign(SensorError, name="sign"):
    """It is held in the sensor's ``scale``, or in its ``compass``."""

    order, needs_another = 5, True

    def suits(self, model: Model, name: str) -> bool:
        """A mirrored position is another frame, and a range has no sign."""
        sensor = model.sensors[name]
        return bool(sensor._angles() or not (sensor._locates or hasattr(sensor, "at")))

    def of(self, sensor: Any) -> dict[str, Any]:
        return {key: getattr(sensor, key) for key in ("scale", "compass") if hasattr(sensor, key)}

    def choices(self, sensor: Any) -> list[dict[str, Any]]:
        m = len(sensor.cov)
        flips = [1 - 2 * own for own in np.eye(m)[list(sensor._angles()) or slice(None)]] if m > 1 else [-1.0]
        found: list[dict[str, Any]] = [{"scale": sensor.scale * own} for own in flips]
        return found + ([{"compass": not sensor.compass}] if hasattr(sensor, "compass") else [])

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        sign = -1.0 if np.any(np.less(sensor.scale, 0)) != getattr(sensor, "compass", False) else 1.0
        return [Setting(self.item(name), "sign", sign, 1.0, (sign, sign), lambda *_: {}, sensor=name)]

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        return [model._with_sensor(name, **own) for own in self.choices(model.sensors[name])] * (
            scope.anchored or scope.has_inputs
        )

    def lead(self, probe: Probe) -> Lead | None:
        """If the sign is right, a gain of c in log-likelihood has a chance under exp(−c)."""
        if not probe.relative:
            return None
        gains = [
            (float(np.nan_to_num(probe.gains(**own).sum(), nan=-math.inf)), own)
            for own in self.choices(probe.sensor)
        ]
        gain, start = max(gains, key=lambda own: own[0])
        return Lead(1, 2 * gain, math.exp(-max(gain, 0)), start)

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        new, old = self.of(model.sensors[name]), self.of(given.sensors[name])
        key = "compass" if new.get("compass") != old.get("compass") else "scale"
        evidence = f"Relative to {against}, it runs the other way."
        advice = f"Give {name!r} {key}={np.asarray(new[key]).tolist()}, or mend it where it is logged."
        return Finding(
            "sign", name, None, -1.0, (-1.0, -1.0), evidence, advice, remedy=SetSensor(name, key, new[key])
        )
