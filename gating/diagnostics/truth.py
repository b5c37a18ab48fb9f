"""The findings on a filter's innovations, in the light of its errors against the truth."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from gating._base.notes import detail
from gating._base.printing import listed, number, span
from gating.diagnostics.finding import CAUTIOUS, Doubt, Finding, Rank
from gating.diagnostics.verdict import Accuracy

SUSPECT = 2.0
"""Errors with more than this many times the claimed variance do not pass, even if they may be chance."""
FEW = 10  # degrees of freedom below which the truth cannot vouch for a filter
_KEEP = "Lower neither Q nor R. Fit them to the truth with tune(truth=), or gating tune --reference."


class Weighed(NamedTuple):
    findings: list[Finding]
    notes: list[str]
    doubt: Doubt | None = None


def _overruled(findings: list[Finding]) -> list[Finding]:
    """With no advice that would lower a noise."""
    lowering = (*CAUTIOUS, "correlated")
    return [
        own._withheld(_KEEP) if own.cause in lowering and own._rank < Rank.ZERO else own for own in findings
    ]


def _beside(truth: Finding, others: list[Finding]) -> list[Finding]:
    """Overconfidence overrules less noise. Caution allows only as deep a cut as the truth bears out."""
    high, causes = truth.size > 1, {other.cause for other in others}
    if causes & set(CAUTIOUS):  # beside small innovations, a few outliers do not explain large errors
        causes.discard("outliers")
    if any((cause in CAUTIOUS) != high for cause in causes):
        advice = "Mend the other findings, which may account for this, and test against the truth again."
        truth = replace(truth, advice=advice, remedy=None)
    if high:
        return [truth, *_overruled(others)]
    limit = f"The truth bears out only ×{number(truth.size, 2)} on Q and R, so fit them with tune(truth=)."
    deeper = (other.cause in CAUTIOUS and other.interval[1] < truth.interval[0] for other in others)
    return [*(own._withheld(limit) if deep else own for own, deep in zip(others, deeper, strict=True)), truth]


def weighed(accuracy: Accuracy, truth: Finding | None, others: list[Finding], tolerance: float) -> Weighed:
    """Small innovations are a fault only if the truth shows P to be too large."""
    if truth is not None:
        return Weighed(_beside(truth, others), [])
    small = list(dict.fromkeys(own.sensor for own in others if own.cause in CAUTIOUS))
    kept = _overruled([own for own in others if own.cause not in CAUTIOUS])
    text = f"The innovations of {listed(small)} are small, which is the price of covering slow error. Keep Q and R."
    notes: list[str] = [detail(text)] * bool(small)
    if accuracy.factor > SUSPECT * tolerance or (small and accuracy.effective * len(accuracy.states) < FEW):
        note = (
            f"The true errors have {number(accuracy.factor)} times the claimed variance ({span(accuracy.interval)}). "
            "Test against a longer reference, or on more runs."
        )
        return Weighed(kept, notes, Doubt("the true errors are too few or too slow to judge", note))
    return Weighed(kept, notes)
