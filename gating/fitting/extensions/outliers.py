"""A share of a sensor's rows that are far noisier than the rest."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from gating.fitting.extensions.extension import (
    Pace,
    Scope,
    SensorError,
    with_errors,
)
from gating.models.model import Model
from gating.models.outliers import Outliers
from gating.models.parameters import Setting

SHARES, FACTORS = (1e-7, 0.3), (9.0, 1e12)
"""The limits on the outliers' share, and on their R over the others'."""
_STARTS = ((0.02, 30, 0.7), (0.05, 100, 0.2), (0.05, 1e3, 0.02), (0.02, 1e5, 1e-3))
"""A share, a factor, and what is left of the white noise."""


def _write(key: str, sensor: Any, value: float) -> dict[str, Any]:
    return {"outliers": replace(sensor.outliers, **{key: value})}


class HeavyTails(SensorError, name="outliers"):
    order, noise = 10, True

    def first_guess(self, sensor: Any, pace: Pace) -> Any:
        return sensor if sensor.outliers else sensor._with(outliers=Outliers(0.02, 100.0))

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        found = []
        for key, kind, (low, high) in (("share", "probability", SHARES), ("factor", "factor", FACTORS)):
            start, label = getattr(sensor.outliers, key), f"{self.item(name)}[{key}]"
            limits = min(low, start), max(high, start)
            found.append(Setting(label, kind, start, 1.0, limits, partial(_write, key), True, sensor=name))
        return found

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        free = name not in scope.fixed_R
        return [
            with_errors(model, name, white**free, outliers=Outliers(*own)) for *own, white in _STARTS
        ] * scope.robust
