"""Errors of the right size that follow a pattern."""

from __future__ import annotations

from typing import ClassVar

from gating._base.printing import span
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.causes.level import LETTERS
from gating.diagnostics.finding import Finding
from gating.diagnostics.sample import Sample
from gating.diagnostics.whiteness import Correlation, find_correlation

_SCATTER = 1.5  # one component's variance within this factor is no clear fault


def _is_clear(level: Finding) -> bool:
    """Correlation scatters the components' levels, so beside it only a clear error is a fault of its own."""
    large = level.component is None or not 1 / _SCATTER < level.size < _SCATTER
    return large and not level.interval[0] <= 1 <= level.interval[1]


def _finding(sample: Sample, correlation: Correlation, component: int | None, alpha: float) -> Finding:
    value, interval = correlation.value, correlation.interval(alpha)
    subject = "errors" if component is None else f"errors in {sample.label(component)}"
    which = f"Successive {subject}" if correlation.lag == 1 else f"The {subject} {correlation.lag} rows apart"
    advice = "The model lacks a slow or periodic effect. Let gating improve look for it."
    if correlation.lag == 1 and not sample.source.thinned:
        how = "lags, so Q" if value > 0 else "chases noise, so R"
        advice = f"The filter {how} is likely too small beside the other. Let gating tune balance them."
    return Finding(
        "correlated",
        sample.source.name,
        None,
        value,
        interval,
        f"{which} are correlated by {value:+.2f} ({span(interval)}), where a good filter has 0.",
        advice,
        None if component is None else sample.source.components[component],
        _harm=abs(value) / 2,
    )


class Correlated(Cause):
    """A wrong level and a correlation are two symptoms of one wrong Q or R, so only one is reported."""

    stage = 70
    headlines: ClassVar = {"correlated": "the filter's errors follow a pattern"}

    def weights(self, sample: Sample) -> dict[str, float]:
        return {"whiteness": 24 * (sample.z is not None)}

    def test(self, audit: Audit) -> None:
        level, levels = audit.levels["whiteness"], [own for own in audit.findings if own.cause in LETTERS]
        if audit.level_explained or not level or not audit.sample.kept.any() or any(map(_is_clear, levels)):
            return
        if audit.sample.margin > 1 and any(own.size < 1 for own in levels):
            return  # it comes with the caution that a margin allows
        if found := find_correlation(audit.sample, level, audit.tolerance):
            rest = [own for own in audit.findings if own not in levels]
            audit.findings = [*rest, _finding(audit.sample, *found, audit.alpha)]
