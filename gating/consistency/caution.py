"""Innovations cannot show that Q or R may fall, since slow sensor error passes for motion."""

from __future__ import annotations

from dataclasses import replace

from gating.consistency.verdict import CAUTIOUS, Verdict

_KEEP = (
    "That is right if the sensor has slow error, which innovations cannot show, so keep Q and R. "
    "A reference, or tune on the measurements, would settle it."
)


def without_cuts(verdict: Verdict) -> Verdict:
    """A verdict that had only the log to go by. Its status and causes stay, and it advises no lower noise."""
    findings = tuple(
        replace(own, factor=None, advice=_KEEP) if own.cause in CAUTIOUS and own.factor is not None else own
        for own in verdict.findings
    )
    if not findings or findings[0] is verdict.findings[0]:
        return replace(verdict, findings=findings)
    headline = "the filter is cautious: its predictions miss by less than it expects."
    return replace(verdict, findings=findings, _headline=headline)
