"""One budget of false alarms, and one order of findings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from gating.diagnostics.cause import cause_of
from gating.diagnostics.finding import Finding

TRUTH_SHARE, TRACKS_SHARE = 0.3, 0.12
"""Of alpha: for the test against the truth, and for those of a tracker's tracks. The sensors' logs get the rest."""
NOISE_SHARE, MODEL_SHARE, SENSOR_SHARE, UNEVEN_SHARE = 0.65, 0.2, 0.1, 0.05
"""In `diagnose`: for Q and R, the tuned filter's log, sensors' errors, and a Q that varies. On scans, the tracks
take the place of the last two."""


def shared(budget: float, weights: Mapping[str, float]) -> dict[str, float]:
    """Each test's level. By Bonferroni's inequality, any of them raises a false alarm with a chance of ``budget``."""
    total = sum(weights.values())
    return {name: budget * weight / total for name, weight in weights.items()}


def resolve(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The worst first, without those that a worse one explains away."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda own: own._order):
        rest: Finding | None = finding
        for i, first in enumerate(kept):
            if rest is not None:
                kept[i], rest = cause_of(first.cause).explain(first, rest)
        kept += [] if rest is None else [rest]
    return tuple(sorted(kept, key=lambda own: own._order))
