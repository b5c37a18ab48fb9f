"""The tests that a log of rounded test ratios allows: the level of NIS, and lock-outs.

Such a ratio is Σν² / ΣS over d axes. Its mean is 1 whatever the axes are, but d times it is χ² with d degrees
of freedom only if they are alike and independent. At worst one axis makes up all of it, so the tests take the
law of one degree of freedom, and the end of each rounding step that favours the filter.
"""

from __future__ import annotations

import math

import numpy as np

from gating._base.printing import number, span
from gating.diagnostics.causes.lockout import longest
from gating.diagnostics.distribution import SumOfNis
from gating.diagnostics.finding import Finding, Rank
from gating.diagnostics.level import Level
from gating.diagnostics.quality import ends
from gating.diagnostics.rejections import lockouts
from gating.diagnostics.sample import Sample
from gating.diagnostics.verdict import SensorSummary


def coarse_audit(
    sample: Sample, budget: float, alpha: float, tolerance: float
) -> tuple[SensorSummary, list[Finding]]:
    """As `audit`, for one sensor."""
    log, runs = sample.log, lockouts(sample, alpha)
    findings = [longest(sample, *runs)] if len(runs[0]) else []
    rejected, count = int(log.rejected.sum()), int(sample.kept.sum())
    if not count:
        return SensorSummary(0, math.nan, math.nan, (math.nan, math.nan), rejected, math.inf), findings
    d, limit = int(log.dof.max()), sample.values()[1].limit
    law = SumOfNis(np.array([1]), np.array([count]), limit / d, False, False, 1.0)
    low, high = (Level(own, law) for own in ends(log, sample.kept))
    nearest = low if low.high else None if high.high else high
    if nearest and nearest.p_value(tolerance) < budget:
        scale, interval = nearest.scale, (low.interval(alpha)[0], high.interval(alpha)[1])
        found = Finding(
            cause="overconfident" if nearest.high else "underconfident",
            sensor=sample.source.name,
            factor=scale,
            size=scale,
            interval=interval,
            evidence=f"The errors have {span(interval)} times the variance that the filter expects.",
            advice=f"Multiply both Q and R by {number(scale, 2)}.",
            _rank=Rank.USUAL if nearest.high else Rank.CAUTION,
            _harm=math.log(scale) if nearest.high else -scale,
        )
        findings.append(found)
    bounds = d * law.quantile(alpha / 2) / count, d * law.quantile(1 - alpha / 2) / count
    mean, expected = float(log.nis[sample.kept].mean()), d * law.cumulants()[0] / count
    return SensorSummary(count, mean, expected, bounds, rejected, low.detectable(budget, tolerance)), findings
