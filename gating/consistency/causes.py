"""Name the likely cause of a wrong level or a correlation, by crossing the two.

            positive correlation    none             negative
NIS high    Q too small             both too small   R too small
NIS right   Q small, R large        consistent       Q large, R small
NIS low     R too large             both too large   Q too large
"""

from __future__ import annotations

import math

from gating._base.printing import number, span
from gating.consistency.sample import Sample
from gating.consistency.verdict import Finding
from gating.consistency.whiteness import Correlation, correlations

_LEANING = 2.5
"""Standard errors of lag-1 correlation at which a wrong level is put down to Q or to R."""
_MANY_REJECTIONS = 0.1  # the share rejected at which correlation no longer tells Q from R
UNREAL = 1e-3  # a variance ratio below this is seldom a matter of tuning

_CAUSES = {  # by whether NIS is high, and the sign of the lag-1 correlation
    (True, 1): ("q_too_small", "the filter lags behind the measurements", "Q is likely too small: multiply"),
    (True, -1): ("r_too_small", "the filter chases their noise", "R is likely too small: multiply"),
    (False, 1): ("r_too_large", "the filter lags behind the measurements", "R is likely too large: multiply"),
    (False, -1): ("q_too_large", "the filter chases their noise", "Q is likely too large: multiply"),
}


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
    high, telling = scale > 1, can_tell_q_from_r(sample)
    score = correlations(sample, 1, component)[0].score() if telling else 0.0
    subject = "The errors have" if component is None else f"The errors in {sample.label(component)} have"
    evidence = f"{subject} {number(scale)} times the variance that the filter expects ({span(interval)})"
    if abs(score) > _LEANING:
        cause, symptom, verdict = _CAUSES[high, 1 if score > 0 else -1]
        evidence += f", and {symptom}."
        advice = f"{verdict} it by {number(scale, 2)} or {'more' if high else 'less'}."
    else:
        cause = "overconfident" if high else "underconfident"
        evidence += ": it trusts itself too much." if high else ": it is more cautious than it need be."
        advice = (
            f"Q, R or both are too {'small' if high else 'large'}, and the log alone cannot tell which; tuning can. "
            f"Multiplying both by {number(scale, 2)} mends {'the' if component is None else 'its'} level."
        )
    if interval[0] < 1 < interval[1]:
        evidence += " The errors are far from independent and Gaussian, which leaves the size in doubt."
    if scale < UNREAL:
        advice = (
            "Errors this small are seldom tuning: the target may be at rest, the sensor smoothed or simulated, "
            "or the units wrong. Rule those out before you lower Q and R."
        )
    name = None if component is None else sample.source.components[component]
    harm = math.log(scale) if high else -10 - scale
    return Finding(
        cause=cause,
        sensor=sample.source.name,
        factor=scale,
        size=scale,
        interval=interval,
        evidence=evidence,
        advice=advice,
        component=name,
        _harm=harm,
    )


def correlated(sample: Sample, correlation: Correlation, component: int | None, alpha: float) -> Finding:
    """A finding on errors of the right size that are not independent."""
    value, interval = correlation.value, correlation.interval(alpha)
    subject = "errors" if component is None else f"errors in {sample.label(component)}"
    size = f"{value:+.2f} ({span(interval)}), where a good filter has 0."
    evidence = (
        f"Successive {subject} are correlated by {size}"
        if correlation.lag == 1
        else f"The {subject} are correlated over several lags, most at {correlation.lag} rows apart: {size}"
    )
    advice = (
        "Look for a slow or periodic effect that the model lacks, or for a sensor that smooths its output."
    )
    if correlation.lag == 1 and not sample.source.thinned:
        advice = (
            "The filter lags: likely Q is too small beside R, or the sensor smooths its own output."
            if value > 0
            else "The filter chases noise: likely R is too small beside Q."
        )
    return Finding(
        cause="correlated",
        sensor=sample.source.name,
        factor=None,
        size=value,
        interval=interval,
        evidence=evidence,
        advice=advice,
        component=None if component is None else sample.source.components[component],
        _harm=abs(value) / 2,
    )
