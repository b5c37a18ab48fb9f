"""Readings that are older than their time stamps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from gating._base import chi2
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
    with_errors,
    written,
)
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.models.parameters import Setting


class Late(Cause):
    headlines: ClassVar = {"delay": "the measurements are older or newer than their time stamps say"}


class Delay(SensorError, name="delay"):
    order, needs_another = 40, True

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        reach = pace.longest_delay
        limits, unit = (sensor.delay - reach, sensor.delay + reach), min(pace.step, reach / 10)
        return [
            Setting(
                self.item(name),
                "seconds",
                sensor.delay,
                unit,
                limits,
                lambda _, d: {"delay": d},
                sensor=name,
                shifts_time=True,
            )
        ]

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        pace = scope.paces[name]
        delays = {min(pace.step * own, pace.longest_delay) for own in (0.1, 1, 4)}
        return [with_errors(model, name, delay=own) for own in sorted(delays)] * (
            scope.anchored or scope.has_inputs
        )

    def lead(self, probe: Probe) -> Lead | None:
        """Each side is tested apart from 0, where rows with equal stamps change places."""
        if not probe.relative:
            return None
        delay = probe.sensor.delay
        sides = [
            probe.test([probe.gains(delay=delay + 2 * h) - probe.gains(delay=delay + h)], refit=False)
            for h in (STEP * probe.pace.step, -STEP * probe.pace.step)
        ]
        statistic = max(own * (sign > 0) for own, sign in sides)
        return Lead(1, statistic, float(chi2.sf(statistic, 1)))

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        (delay,) = fitted
        evidence = (
            f"Its readings are {number(abs(delay.value))} s {'older' if delay.value > 0 else 'newer'} than their "
            f"stamps, relative to {against} (a delay of {span(delay.interval)} s)."
        )
        advice = f"Give {name!r} delay={written(delay)} s, or mend the clock that is off."
        remedy = SetSensor(name, "delay", delay.value)
        return Finding(
            "delay", name, None, delay.value, delay.interval, evidence, advice, remedy=remedy, _against="rate"
        )
