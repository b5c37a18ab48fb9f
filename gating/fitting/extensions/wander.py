"""A sensor's slow error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from gating._base.arguments import Floats
from gating._base.printing import number, span
from gating.diagnostics.cause import Cause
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
    with_errors,
)
from gating.fitting.extensions.modes import times
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.models.parameters import RANGE, Setting
from gating.models.wander import Wander

_STARTS = ((1, 5), (2, 20), (5, 100))  # std over the sensor's, and tau in steps
_LONGEST, _LOST = 100, 2.5  # tau in lengths of the log, and the standard error of ln tau that leaves it open


def can_wander(model: Model, name: str) -> bool:
    """A lone range or bearing that wanders leaves the filter too little to hold on to."""
    return bool(model.sensors[name]._starts_exactly(model.motion))


def wander_of(std: Floats, tau: float) -> Wander:
    return Wander(std if np.ptp(std) else std[0], tau)


def _write(key: str, shape: Any, sensor: Any, value: float) -> dict[str, Any]:
    return {"wander": replace(sensor.wander, **{key: shape * value})}


class SlowError(Cause):
    headlines: ClassVar = {"wander": "the measurements hold a slow error that the model lacks"}


class Wandering(SensorError, name="wander"):
    order, stands_in = 30, True

    def first_guess(self, sensor: Any, pace: Pace) -> Any:
        if sensor.wander and np.any(sensor.wander.std):
            return sensor
        return sensor._with(
            wander=wander_of(np.sqrt(sensor.cov.diagonal()), max(pace.duration / 20, 2 * pace.step))
        )

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        std, tau, own = sensor.wander.std, sensor.wander.tau, partial(Setting, sensor=name, logarithmic=True)
        what, start, shape = ("factor", 1.0, std) if np.ptp(std) else ("std", float(np.max(std)), 1.0)
        limits, label = (start * math.exp(-RANGE / 2), start * math.exp(RANGE / 2)), self.item(name)
        found = [
            own(
                f"{label}[std]",
                what,
                start,
                0.5,
                limits,
                partial(_write, "std", shape),
                variances=1,
                power=0.5,
            )
        ]
        if tau < math.inf:
            limits, write = (
                (min(pace.step, tau), max(_LONGEST * pace.duration, tau)),
                partial(_write, "tau", 1.0),
            )
            found.append(
                own(
                    f"{label}[tau]",
                    "seconds",
                    tau,
                    1.0,
                    limits,
                    write,
                    lost=_LOST,
                    horizon=limits[1] / _LONGEST,
                )
            )
        return found

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        """It takes over some of the white noise, and perhaps of Q."""
        if not (scope.has_reference or can_wander(model, name)):
            return []
        std, white = np.sqrt(scope.variances(model, name)), 1.0 if name in scope.fixed_R else 0.5
        bases = [model]
        if model.motion._mode_count == 1 and not scope.holds_motion:
            bases.append(model._with(times(model.motion, 0.1), model.sensors))
        wanders = [wander_of(std * size, scope.paces[name].step * tau) for size, tau in _STARTS]
        return [with_errors(base, name, white, wander=own) for own in wanders for base in bases]

    def lead(self, probe: Probe) -> Lead | None:
        sensor, pace = probe.sensor, probe.pace
        if sensor.wander is not None or not (sensor.cov.any() and probe.std.any()):
            return None
        taus = np.geomspace(3 * pace.step, max(pace.duration / 10, 4 * pace.step), 3).tolist()
        tests = [probe.test([probe.gains(wander=Wander(3 * STEP * probe.std, tau))]) for tau in taus]
        statistic, tau = max((own * (sign > 0), tau) for (own, sign), tau in zip(tests, taus, strict=True))
        return Lead(
            2,
            statistic,
            float(ndtr(-math.sqrt(max(statistic, 0)))),
            {"wander": wander_of(np.sqrt(sensor.cov.diagonal()), tau)},
        )

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        (size, tau), wander = fitted, model.sensors[name].wander
        stds = np.atleast_1d(wander.std).tolist()
        interval = (size.interval[0] * max(stds) / size.value, size.interval[1] * max(stds) / size.value)
        component = given.sensors[name]._component_names(given.motion)[np.argmax(stds)] if stds[1:] else None
        evidence = (
            f"Its error has a slow part, with a standard deviation of {number(max(stds))} ({span(interval)})"
            f"{f' in {component}' if component else ''}, lasting {number(wander.tau, 2)} s ({span(tau.interval)})."
        )
        advice = f"Give {name!r} wander=Wander({argument([f'{std:.3g}' for std in stds])}, {wander.tau:.3g})."
        return Finding(
            "wander",
            name,
            None,
            max(stds),
            interval,
            evidence,
            advice,
            component,
            remedy=SetSensor(name, "wander", wander),
        )
