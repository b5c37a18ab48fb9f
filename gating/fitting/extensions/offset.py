"""A constant that is added to each component of a reading."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gating._base import chi2
from gating._base.arguments import Floats
from gating._base.printing import span
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetSensor
from gating.fitting.extensions.extension import (
    STEP,
    Lead,
    Pace,
    Probe,
    Scope,
    SensorError,
    argument,
    written,
)
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.models.parameters import Setting

_LOST = 100.0  # the standard error that leaves an offset open, in the sensor's standard deviations


def _component(key: str, index: int, sensor: Any, value: float) -> dict[str, Any]:
    values = np.array(np.broadcast_to(getattr(sensor, key), len(sensor.cov)))
    values[index] = value
    return {key: values if len(values) > 1 else value}


class Offset(SensorError, name="offset"):
    order, needs_another = 50, True
    _what, _against = "an offset of {}, in its own units", ""

    def _range(self, start: float, variance: float) -> tuple[float, tuple[float, float], float]:
        """The unit of θ, the limits, and the standard error that leaves it open."""
        return math.sqrt(variance) or 1.0, (-math.inf, math.inf), _LOST

    def steps(self, std: Floats, size: Floats) -> Floats:
        """For each component, the change that moves its readings by about ``std``."""
        return std

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        found, starts = [], np.broadcast_to(getattr(sensor, self.name), len(components)).tolist()
        for i, (component, start) in enumerate(zip(components, starts, strict=True)):
            label, write = (
                self.item(name) + f"[{component}]" * (len(components) > 1),
                partial(_component, self.name, i),
            )
            unit, limits, lost = self._range(start, sensor.cov[i, i])
            found.append(Setting(label, self.name, start, unit, limits, write, sensor=name, lost=lost))
        return found

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        """The only sensor that sees the position sets its origin, so an offset there would only move the estimate."""
        seeing = [
            key for key in scope.paces if "x" in getattr(model.sensors[key], "_needs", tuple)(("x", "y"))
        ]
        return [model] * (scope.has_reference or (scope.anchored and seeing != [name]))

    def lead(self, probe: Probe) -> Lead | None:
        if not probe.relative:
            return None
        start, steps = getattr(probe.sensor, self.name), np.diag(STEP * self.steps(probe.std, probe.size))
        statistic = probe.test([probe.gains(**{self.name: start + step}) for step in steps])[0]
        return Lead(len(steps), statistic, float(chi2.sf(statistic, len(steps))))

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        starts = np.broadcast_to(getattr(given.sensors[name], self.name), len(fitted))
        moves = [
            abs(p.value - start) / (np.ptp(p.interval) or math.inf)
            for p, start in zip(fitted, starts, strict=True)
        ]
        worst, component = (
            fitted[k := int(np.argmax(moves))],
            given.sensors[name]._component_names(given.motion)[k],
        )
        size = self._what.format(f"{written(worst)} ({span(worst.interval)})")
        return Finding(
            "bias",
            name,
            None,
            worst.value,
            worst.interval,
            f"Relative to {against}, its {component} has {size}.",
            f"Give {name!r} {self.name}={argument([written(p) for p in fitted])}.",
            component,
            remedy=SetSensor(name, self.name, getattr(model.sensors[name], self.name)),
            _against=self._against,
        )
