"""Errors that are larger or smaller than the filter expects. Their correlation says whether Q or R is the cause.

            positive correlation    none             negative
NIS high    Q too small             both too small   R too small
NIS right   Q small, R large        consistent       Q large, R small
NIS low     R too large             both too large   Q too large
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar

from gating._base.printing import number, span
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.finding import CAUTIOUS, Basis, Finding, Rank
from gating.diagnostics.level import Level, wrong_levels
from gating.diagnostics.remedy import Scale
from gating.diagnostics.sample import Sample
from gating.diagnostics.whiteness import correlations

_LEANING = 2.5
"""Standard errors of lag-1 correlation at which a wrong level is put down to Q or to R."""
_MANY_REJECTIONS = 0.1  # the share rejected at which correlation no longer tells Q from R
UNREAL = 1e-3  # a variance ratio below this is seldom a matter of tuning
_LAGS, _CHASES = ", and the filter lags behind the measurements", ", and the filter chases their noise"
_CAUSES = {  # by whether NIS is high, and the sign of the lag-1 correlation
    (True, 1): ("q_too_small", "Q", _LAGS),
    (True, -1): ("r_too_small", "R", _CHASES),
    (True, 0): ("overconfident", "QR", ""),
    (False, 1): ("r_too_large", "R", _LAGS),
    (False, -1): ("q_too_large", "Q", _CHASES),
    (False, 0): ("underconfident", "QR", ""),
}
LETTERS = {cause: letters for cause, letters, _ in _CAUSES.values()}
"""The noises that each cause blames."""


def can_tell_q_from_r(sample: Sample) -> bool:
    """The sign of the correlation needs residuals, neighbouring updates and few rejections."""
    source, rejected = sample.source, sample.outside[sample.eligible]
    if sample.z is None or source.thinned or source.dropped or not len(rejected):
        return False
    return bool(rejected.mean() < _MANY_REJECTIONS)


def lags(sample: Sample) -> bool:
    """Whether successive errors clearly lean the same way."""
    return sample.z is not None and correlations(sample, 1, None)[0].score() > _LEANING


def wrong_scale(
    sample: Sample, scale: float, interval: tuple[float, float], component: int | None
) -> Finding:
    """A finding on errors whose variance is ``scale`` times the filter's S."""
    score = correlations(sample, 1, component)[0].score() if can_tell_q_from_r(sample) else 0.0
    cause, letters, symptom = _CAUSES[high := scale > 1, int(math.copysign(abs(score) > _LEANING, score))]
    sensor, name = sample.source.name, None if component is None else sample.source.components[component]
    subject = "The errors have" if component is None else f"The errors in {sample.label(component)} have"
    evidence = (
        f"{subject} {number(scale)} times the variance that the filter expects ({span(interval)}){symptom}."
    )
    evidence += " Heavy tails leave the size in doubt." * (interval[0] < 1 < interval[1])
    advice = f"Multiply {letters} by {number(scale, 2)} or {'more' if high else 'less'}."
    if len(letters) > 1:
        advice = f"Multiply both Q and R by {number(scale, 2)}, or let tune tell which is wrong."
    noises = {"Q": "Q", "R": f"R[{sensor}]" + f"[{name}]" * (name is not None)}
    hedged = f"the {'process' if letters == 'Q' else 'measurement'} noise {letters} is likely too "
    finding = Finding(
        cause,
        sensor,
        scale,
        scale,
        interval,
        evidence,
        advice,
        name,
        remedy=Scale({noises[own]: scale for own in letters}) if 0 < scale < math.inf else None,
        _rank=Rank.USUAL if high else Rank.CAUTION,
        _harm=math.log(scale) if high else -scale,
        _headline=(hedged + ("small" if high else "large")) * (len(letters) == 1),
    )
    if scale < UNREAL:
        advice = "Check the units, and whether the target rests or the sensor is smoothed or simulated."
        return replace(finding, advice=advice, remedy=None)
    return finding


def without_cut(finding: Finding) -> Finding:
    """Innovations alone cannot show that Q or R may fall, since slow sensor error passes for motion."""
    if finding.cause not in CAUTIOUS or finding.factor is None:
        return finding
    advice = "That is right for slow sensor error, so keep Q and R. A reference, or tune, would settle it."
    return finding._withheld(
        finding.advice if finding.size < UNREAL else advice, _headline="the filter is cautious"
    )


class WrongLevel(Cause):
    stage = 60
    headlines: ClassVar = {
        "q_too_small": "the process noise Q is too small",
        "q_too_large": "the process noise Q is too large",
        "r_too_small": "the measurement noise R is too small",
        "r_too_large": "the measurement noise R is too large",
        "overconfident": "the filter is less accurate than it claims",
        "underconfident": "the filter is more accurate than it claims",
    }

    def weights(self, sample: Sample) -> dict[str, float]:
        return {"level": 36, "components": 10 * (sample.z is not None and len(sample.z) > 1)}

    def test(self, audit: Audit) -> None:
        if audit.level_explained or (total := Level.of(audit.sample)) is None:
            return
        levels = audit.levels["level"], audit.levels["components"]
        for level in wrong_levels(audit.sample, total, levels, audit.tolerance):
            scale, interval = level.scale, level.interval(audit.alpha)
            if math.isinf(scale):  # the gate hides how far it goes
                scale = interval[0] if math.isfinite(interval[0]) else float(level.law.limit.max())
                interval = (scale, math.inf)
            audit.findings.append(wrong_scale(audit.sample, scale, interval, level.component))

    @staticmethod
    def explain(mine: Finding, other: Finding) -> tuple[Finding, Finding | None]:
        """A wrong Q shows in every sensor, and one sensor's noise looks like a small Q to the others."""
        if mine.sensor == other.sensor or not mine._basis == other._basis == Basis.LOG:
            return mine, other
        if (mine.cause, other.cause) == ("r_too_small", "q_too_small"):
            return replace(mine, evidence=f"{mine.evidence} That may be what upsets {other.sensor}."), None
        if mine.cause == other.cause and LETTERS[mine.cause] == "Q":
            return replace(mine, evidence=f"{mine.evidence} {other.sensor} shows the same."), None
        return mine, other
