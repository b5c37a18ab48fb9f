"""A sensor's errors, as parameters that can be tuned."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gating.models.outliers import Outliers
from gating.models.parameters import RANGE, Setting
from gating.models.wander import Wander

KINDS = ("delay", "offset", "scale", "wander", "outliers", "jitter")
OUTLIER_SHARES, OUTLIER_FACTORS = (1e-7, 0.3), (9.0, 1e12)
"""The limits on the outliers' share, and on their R over the others'."""
_PER_CENT = 0.01
"""A step of 1 in θ changes a scale by this much."""


class Pace(NamedTuple):
    """Of a sensor's rows, in seconds."""

    step: float
    duration: float

    @property
    def longest_delay(self) -> float:
        """Twenty steps or 2 s, but a small part of the log."""
        return min(max(20 * self.step, 2.0), self.duration / 20)


def with_first_guess(sensor: Any, kind: str, pace: Pace) -> Any:
    """The sensor with some of this kind of error, if it has none to start from."""
    std = np.sqrt(sensor.cov.diagonal())
    if kind == "wander" and not (sensor.wander and np.any(sensor.wander.std)):
        return sensor._with(
            wander=Wander(std if np.ptp(std) else std[0], max(pace.duration / 20, 2 * pace.step))
        )
    if kind == "outliers" and not sensor.outliers:
        return sensor._with(outliers=Outliers(0.02, 100.0))
    return sensor._with(jitter=pace.step / 100) if kind == "jitter" and not sensor.jitter else sensor


def _component(kind: str, index: int, sensor: Any, value: float) -> dict[str, Any]:
    values = np.array(np.broadcast_to(getattr(sensor, kind), len(sensor.cov)))
    values[index] = value
    return {kind: values if len(values) > 1 else value}


def _wander(key: str, shape: Any, sensor: Any, value: float) -> dict[str, Any]:
    return {"wander": replace(sensor.wander, **{key: shape * value})}


def _outliers(key: str, sensor: Any, value: float) -> dict[str, Any]:
    return {"outliers": replace(sensor.outliers, **{key: value})}


def settings(sensor: Any, name: str, kind: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
    label, own = f"{kind}[{name}]", partial(Setting, sensor=name)
    if kind == "delay":
        reach = pace.longest_delay
        limits = (sensor.delay - reach, sensor.delay + reach)
        return [
            own(label, "seconds", sensor.delay, min(pace.step, reach / 10), limits, lambda _, d: {"delay": d})
        ]
    if kind == "jitter":
        limits = (min(pace.step * 1e-9, sensor.jitter), max(pace.step * 10, sensor.jitter))
        return [
            own(
                label,
                "seconds",
                sensor.jitter,
                0.5,
                limits,
                lambda _, value: {"jitter": value},
                logarithmic=True,
                power=0.5,
            )
        ]
    if kind == "outliers":
        return [
            own(
                f"{label}[{key}]",
                what,
                start,
                1.0,
                (min(low, start), max(high, start)),
                partial(_outliers, key),
                logarithmic=True,
            )
            for key, what, start, (low, high) in (
                ("share", "probability", sensor.outliers.share, OUTLIER_SHARES),
                ("factor", "factor", sensor.outliers.factor, OUTLIER_FACTORS),
            )
        ]
    if kind == "wander":
        std, tau, log = sensor.wander.std, sensor.wander.tau, partial(own, logarithmic=True)
        what, start, shape = ("factor", 1.0, std) if np.ptp(std) else ("std", float(np.max(std)), 1.0)
        limits = (start * math.exp(-RANGE / 2), start * math.exp(RANGE / 2))
        write = partial(_wander, "std", shape)
        found = [log(f"{label}[std]", what, start, 0.5, limits, write, variances=1, power=0.5)]
        limits = (min(pace.step, tau), max(100 * pace.duration, tau))
        return found + [log(f"{label}[tau]", "seconds", tau, 1.0, limits, partial(_wander, "tau", 1.0))] * (
            tau < math.inf
        )
    found, starts = [], np.broadcast_to(getattr(sensor, kind), len(components)).tolist()
    for i, (component, start) in enumerate(zip(components, starts, strict=True)):
        whole, write = label + f"[{component}]" * (len(components) > 1), partial(_component, kind, i)
        if kind == "offset":
            found.append(
                own(whole, kind, start, math.sqrt(sensor.cov[i, i]) or 1.0, (-math.inf, math.inf), write)
            )
        else:
            low, high = sorted([start / 100, start * 100])
            found.append(own(whole, kind, start, abs(start) * _PER_CENT, (low, high), write))
    return found
