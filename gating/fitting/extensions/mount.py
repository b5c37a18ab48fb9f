"""An antenna that is not at the point of the vehicle which the motion describes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gating._base import chi2
from gating._base.printing import span
from gating.diagnostics.cause import Cause
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetSensor
from gating.fitting.extensions.extension import STEP, Lead, Pace, Probe, Scope, SensorError, written
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.models.parameters import Setting

_LOST = 100.0  # the standard error that leaves it open, in the sensor's standard deviations


def _write(index: int, sensor: Any, value: float) -> dict[str, Any]:
    return {"mount": np.where(np.arange(2) == index, value, sensor.mount)}


class LeverArm(Cause):
    headlines: ClassVar = {"mount": "a sensor is not where the model takes it to be on the vehicle"}


class Mount(SensorError, name="mount"):
    order, mimics = 45, ("delay", "offset")

    def suits(self, model: Model, name: str) -> bool:
        return bool(model.sensors[name]._takes_mount(model.motion))

    def first_guess(self, sensor: Any, pace: Pace) -> Any:
        return sensor if sensor.mount is not None else sensor._with(mount=np.zeros(2))

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        unit, anywhere = math.sqrt(sensor.cov[0, 0]) or 1.0, (-math.inf, math.inf)
        return [
            Setting(
                f"{self.item(name)}[{side}]",
                "distance",
                start,
                unit,
                anywhere,
                partial(_write, i),
                sensor=name,
                lost=_LOST,
            )
            for i, (side, start) in enumerate(zip(("forward", "left"), sensor.mount.tolist(), strict=True))
        ]

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        return [model._with_sensor(name, mount=np.zeros(2))] * (scope.anchored or scope.has_inputs)

    def lead(self, probe: Probe) -> Lead | None:
        if not probe.relative:
            return None
        start = self.first_guess(probe.sensor, probe.pace).mount
        base = probe.gains(mount=start)
        statistic = probe.test(
            [probe.gains(mount=start + step) - base for step in STEP * probe.std[0] * np.eye(2)]
        )[0]
        return Lead(2, statistic, float(chi2.sf(statistic, 2)), {"mount": start})

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        (forward, left), worst = fitted, max(fitted, key=lambda own: abs(own.value))
        return Finding(
            "mount",
            name,
            None,
            worst.value,
            worst.interval,
            f"Relative to {against}, it sits {written(forward)} forward ({span(forward.interval)}) and "
            f"{written(left)} to the left ({span(left.interval)}).",
            f"Give {name!r} mount=({written(forward)}, {written(left)}).",
            remedy=SetSensor(name, "mount", model.sensors[name].mount),
        )
