"""A change in the level of NIS part-way through the log."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from gating._base.printing import number, percent, span
from gating.diagnostics.bursts import Burst
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.causes.level import wrong_scale
from gating.diagnostics.change import ChangePoint
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import Scale
from gating.diagnostics.sample import Sample


def _covering(sample: Sample, worst: float) -> dict[str, Any]:
    """The advice and the remedy, where the worse stretch has errors of ``worst`` times the claimed variance."""
    modes = "let gating improve give the motion modes."
    if not 1 < worst < 1e12:
        return {"advice": f"The filter is cautious throughout. Keep Q and R, or {modes}"}
    return {
        "advice": f"Multiply Q and R by {number(worst, 2)} to cover the worse stretch, or {modes}",
        "remedy": Scale({"Q": worst, f"R[{sample.source.name}]": worst}),
    }


def _of_burst(sample: Sample, burst: Burst, alpha: float) -> Finding:
    first, last = np.flatnonzero(burst.rows)[[0, -1]]
    scale, interval = burst.rejections.scale(alpha)
    return Finding(
        cause="drift",
        sensor=sample.source.name,
        factor=None,
        size=scale,
        interval=interval,
        evidence=f"From {sample.time(first)} to {sample.time(last)} the gate rejects "
        f"{percent(float(sample.outside[burst.rows].mean()))} of the measurements, as if the errors had "
        f"{number(scale, 2)} times the variance that the filter expects ({span(interval)}).",
        start=sample.log.t[first],
        _harm=math.log(scale),
        **_covering(sample, scale),
    )


def _of_change(
    sample: Sample, change: ChangePoint, alpha: float, tolerance: float
) -> tuple[Finding | None, bool]:
    """The finding, and whether the change alone accounts for a wrong level overall."""
    scales, intervals = [], []
    for other in (change.later, ~change.later):
        values, law = sample.without(other).values()
        if len(values) < 2:
            return None, False
        intervals.append(law.interval(values, alpha))
        scales.append(law.scale_for(float(values.sum())))
    before, after = np.clip(scales, 1e-12, 1e12)
    ratio = after / before
    if abs(math.log(ratio)) <= math.log(tolerance) or all(1 / tolerance <= s <= tolerance for s in scales):
        return None, False
    width = math.hypot(*np.diff(np.log(np.clip(intervals, 1e-12, 1e12))).ravel() / 2)
    interval = (ratio * math.exp(-width), ratio * math.exp(width))
    if interval[0] <= 1 <= interval[1]:
        return None, False
    margin = 1.2 * tolerance
    same_side = all(low > margin for low, _ in intervals) or all(high < 1 / margin for _, high in intervals)
    finding = Finding(
        cause="drift",
        sensor=sample.source.name,
        factor=None,
        size=ratio,
        interval=interval,
        evidence=f"The errors change near {sample.time(change.row)}: their variance goes from {number(before)} to "
        f"{number(after)} times what the filter expects, a change of ×{number(ratio)} ({span(interval)}).",
        start=sample.log.t[change.row],
        _harm=math.log(max(before, after)),
        **_covering(sample, float(max(before, after))),
    )
    return finding, not same_side


class Drift(Cause):
    stage = 50
    headlines: ClassVar = {"drift": "the size of the errors changes over time"}

    def weights(self, sample: Sample) -> dict[str, float]:
        return {"drift": 6}

    def prepare(self, audit: Audit) -> None:
        if audit.burst and audit.burst.confined:
            audit.leave_out(audit.burst.rows)

    def test(self, audit: Audit) -> None:
        found = None
        if audit.change:
            found, audit.level_explained = _of_change(
                audit.sample, audit.change, audit.alpha, audit.tolerance
            )
        if audit.burst and audit.burst.confined:
            found = _of_burst(audit.whole, audit.burst, audit.alpha)
        audit.findings += [found] if found else []


class RejectedThroughout(Cause):
    """Where the gate rejects so much that few undisturbed rows are left, its rate gives the level."""

    stage = 85

    def test(self, audit: Audit) -> None:
        if (
            audit.burst
            and not audit.has("bias", "drift")
            and all((own.factor or 0) <= 1 for own in audit.findings)
        ):
            rejections = audit.burst.rejections
            audit.findings = [wrong_scale(rejections.sample, *rejections.scale(audit.alpha), None)]
