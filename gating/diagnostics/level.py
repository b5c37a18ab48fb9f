"""Time-averaged NIS against its bounds, in total and for each component."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gating._base.arguments import Floats
from gating.diagnostics.distribution import SumOfNis
from gating.diagnostics.sample import Sample
from gating.diagnostics.verdict import SensorSummary

HIGH_BULK = 1.5
"""A median this many times too large is not the work of outliers."""
POWER = 0.9
"""An error counts as detectable when it would be flagged this often."""


def typical_scale(relative: Floats) -> float:
    """The median of whatever is known, which outliers cannot move."""
    known = relative[~np.isnan(relative)]
    return float(np.median(known)) if len(known) else 1.0


@dataclass(frozen=True, eq=False)
class Level:
    """How large the errors are, beside what the filter expects."""

    values: Floats
    law: SumOfNis
    component: int | None = None

    @classmethod
    def of(cls, sample: Sample, component: int | None = None) -> Level | None:
        values, law = sample.values(component)
        return cls(values, law, component) if len(values) else None

    @cached_property
    def total(self) -> float:
        return float(self.values.sum())

    @cached_property
    def scale(self) -> float:
        """The true S over the filter's."""
        return self.law.scale_for(self.total)

    @property
    def high(self) -> bool:
        return self.total > self.law.cumulants()[0]

    def p_value(self, tolerance: float = 1.0) -> float:
        return self.law.p_value(self.total, tolerance)

    def interval(self, alpha: float) -> tuple[float, float]:
        return self.law.interval(self.values, alpha)

    def detectable(self, level: float, tolerance: float) -> float:
        """The smallest understatement of S that the test would catch."""
        return self.law.scale_exceeding(self.law.quantile(1 - level / 2), POWER) * tolerance


def summarise(sample: Sample, alpha: float, detectable: float) -> SensorSummary:
    rejected, level = int(sample.log.rejected.sum()), Level.of(sample)
    if level is None:
        return SensorSummary(0, math.nan, math.nan, (math.nan, math.nan), rejected, math.inf)
    law, count = level.law, len(level.values)
    bounds = law.quantile(alpha / 2) / count, law.quantile(1 - alpha / 2) / count
    return SensorSummary(count, level.total / count, law.cumulants()[0] / count, bounds, rejected, detectable)


def wrong_levels(sample: Sample, total: Level, levels: tuple[float, float], tolerance: float) -> list[Level]:
    """The total if it is wrong and its components agree. Otherwise the worst component on each side.

    ``levels`` are the significance levels for the total and for all components together.
    """
    wrong = [total] if total.p_value(tolerance) < levels[0] else []
    m = 0 if sample.z is None else len(sample.z)
    parts = [part for component in range(m if m > 1 else 0) if (part := Level.of(sample, component))]
    failing = [part for part in parts if part.p_value(tolerance) < levels[1] / m]
    if not failing:
        return wrong
    lowest, highest = (pick(parts, key=lambda part: part.scale) for pick in (min, max))
    if wrong and highest.interval(levels[1] / m)[0] <= lowest.interval(levels[1] / m)[1]:
        return wrong
    sides = ([part for part in failing if part.high == high] for high in (True, False))
    return [max(side, key=lambda part: max(part.scale, 1 / (part.scale or 1e-300))) for side in sides if side]
