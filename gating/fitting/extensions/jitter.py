"""Error in a sensor's time stamps."""

from __future__ import annotations

from typing import Any

from gating.fitting.extensions.extension import (
    Pace,
    Scope,
    SensorError,
    with_errors,
)
from gating.models.model import Model
from gating.models.parameters import Setting


class Jitter(SensorError, name="jitter"):
    order, noise = 20, True

    def first_guess(self, sensor: Any, pace: Pace) -> Any:
        return sensor if sensor.jitter else sensor._with(jitter=pace.step / 100)

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        start = sensor.jitter
        limits = (min(pace.step * 1e-9, start), max(pace.step * 10, start))
        return [
            Setting(
                self.item(name),
                "seconds",
                start,
                0.5,
                limits,
                lambda _, s: {"jitter": s},
                True,
                sensor=name,
                power=0.5,
            )
        ]

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        if max(model.motion._rates()[: model.motion._axes]) < 0:
            return []
        white, step = 1.0 if name in scope.fixed_R else 0.5, scope.paces[name].step
        return [with_errors(model, name, white, jitter=step * own) for own in (1e-3, 1e-2, 0.1)]
