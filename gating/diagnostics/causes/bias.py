"""Residuals that do not average zero."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import stdtr, stdtrit

from gating._base.printing import number, span
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.distribution import long_run_variance
from gating.diagnostics.finding import Basis, Finding, Rank
from gating.diagnostics.sample import Sample

_FEWEST = 8  # residuals needed for the t test
_SLIGHT = 0.05
"""A bias of fewer standard deviations than this is listed last."""


def _find_bias(sample: Sample, level: float, alpha: float, tolerance: float) -> tuple[Sample, Finding | None]:
    """A t test on batch means, which slow swings do not fool. Returns the sample with the bias taken out."""
    assert sample.z is not None
    assert sample.log.residual is not None
    allowed = math.sqrt(tolerance - 1)  # a bias that raises the mean square by the tolerance
    means, found = np.zeros(len(sample.z)), {}
    for component, series in enumerate(sample.z):
        values = series[sample.kept & ~np.isnan(series)]
        if len(values) < _FEWEST:
            continue
        variance, dof = long_run_variance(values)
        error = math.sqrt(max(variance, float(values.var()), 1e-24) / len(values))
        means[component] = mean = float(values.mean())
        if 2 * stdtr(dof, (allowed - abs(mean)) / error) < level / len(sample.z):
            found[component] = float(stdtrit(dof, 1 - alpha / 2)) * error
    if not found:
        return sample, None
    worst = max(found, key=lambda component: abs(means[component]))
    mean, interval = float(means[worst]), (means[worst] - found[worst], means[worst] + found[worst])
    offset = float(np.nanmean(sample.log.residual[sample.kept, worst]))
    others = ", ".join(f"{sample.label(c)} by {means[c]:+.2f}σ" for c in found if c != worst)
    return sample.centred(means), Finding(
        cause="bias",
        sensor=sample.source.name,
        factor=None,
        size=mean,
        interval=(float(interval[0]), float(interval[1])),
        evidence=f"On average {sample.label(worst)} reads {number(abs(offset), 2)} "
        f"{'above' if offset > 0 else 'below'} the prediction, which is {mean:+.2f}σ ({span(interval)})."
        f"{f' Also off: {others}.' if others else ''}",
        advice="Q and R cannot mend that. Let gating improve fit an offset, a delay or a richer motion."
        if abs(mean) > _SLIGHT
        else "That is too small beside the claimed error to matter, so change nothing.",
        component=sample.source.components[worst],
        _rank=Rank.USUAL if abs(mean) > _SLIGHT else Rank.SLIGHT,
        _harm=2 * math.log1p(mean**2),
    )


class Bias(Cause):
    stage = 40
    headlines: ClassVar = {"bias": "the measurements are biased against the prediction"}

    def weights(self, sample: Sample) -> dict[str, float]:
        return {"bias": 10 * (sample.z is not None)}

    def test(self, audit: Audit) -> None:
        if level := audit.levels["bias"]:
            audit.sample, found = _find_bias(audit.sample, level, audit.alpha, audit.tolerance)
            audit.findings += [found] if found else []

    @staticmethod
    def explain(mine: Finding, other: Finding) -> tuple[Finding, Finding | None]:
        """An offset between two sensors shows in both, with opposite signs."""
        alike = (
            other.cause == "bias" and mine.component == other.component and not str(other.component).isdigit()
        )
        if not (alike and mine._basis == other._basis == Basis.LOG and mine.size * other.size < 0):
            return mine, other
        evidence = f"{mine.evidence} {other.sensor} is off the other way, by {other.size:+.2f}σ."
        advice = (
            f'They disagree. Fit the offset of the one that you trust less: free=["offset[{mine.sensor}]"].'
        )
        return replace(mine, evidence=evidence, advice=advice), None
