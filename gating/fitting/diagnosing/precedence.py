"""Faults of the model come before factors on Q and R, and displace those that only make up for them."""

from __future__ import annotations

import math
from dataclasses import replace

from gating._base.notes import detail
from gating._base.printing import listed, number, percent
from gating.diagnostics import check
from gating.diagnostics.finding import Finding, Rank
from gating.diagnostics.verdict import Verdict
from gating.fitting.diagnosing.noise import Judged
from gating.fitting.diagnosing.sensors import Faults
from gating.fitting.evidence import beyond_tuning

_SURE = 1e-3
"""What the tuned filter still shows at this part of alpha is no chance finding."""
_PLAIN = 2.0
"""A factor whose whole interval is beyond this is plainly needed."""


def _beyond(finding: Finding, limit: float) -> bool:
    return finding.interval[0] > limit or finding.interval[1] < 1 / limit


def _is_of_the_model(left: Finding) -> bool:
    """Heavy tails, and the wrong level that they leave, are not. Nor is a bias too small to matter."""
    if left.cause == "bias":
        return left._rank is not Rank.SLIGHT
    return left.cause in ("drift", "correlated") or left.component is not None


def _faults(left: list[Finding], after: Verdict, alpha: float) -> list[Finding]:
    """Those of the findings on the tuned filter that chance does not explain."""
    if not left:
        return []
    strict = map(beyond_tuning, check(after._log, alpha=alpha * _SURE, tolerance=after.tolerance).findings)
    sure = {(own.cause, own.sensor) for own in strict if _is_of_the_model(own)}
    return [own for own in left if (own.cause, own.sensor) in sure]


def _stands(factor: Finding, faults: list[Finding]) -> bool:
    """Q can make up for any fault. An R stands if it is plainly wrong, by more than its level changes."""
    changes = [own.size for own in faults if own.cause == "drift" and own.sensor == factor.sensor]
    limit = max([_PLAIN, *(math.exp(abs(math.log(size))) for size in changes if size > 0)])
    return factor.sensor is not None and _beyond(factor, limit)


def ranked(noise: Judged, sensors: Faults, alpha: float) -> tuple[list[Finding], list[str]]:
    """All findings with their ranks, and notes. ``noise`` is on Q and R inside the mended model."""
    factors, rest, notes = noise.factors, noise.outliers, list(noise.notes)
    left = [own for own in noise.left if own._rank is not Rank.ZERO]
    faults = [*filter(None, [sensors.uneven]), *_faults(left, sensors.evidence.fit.after, alpha)]
    mended = [*sensors.sure, *sensors.slight]
    if faults and (withheld := [own for own in factors if own.factor and not _stands(own, faults)]):
        factors = [own for own in factors if own not in withheld]
        values = [f"{f'R[{own.sensor}]' if own.sensor else 'Q'} ×{number(own.size)}" for own in withheld]
        notes.insert(
            0, detail(f"The best fit has {listed(values)}, which may only make up for the model's fault.")
        )
    if sensors.uneven and rest:
        notes.append(
            detail(f"The fit took {percent(rest[0].size)} of the rows for outliers. Some may be manoeuvres.")
        )
        rest = []
    leading, rest = [*sensors.sure, *faults], rest + [own for own in noise.left if own not in left]
    doubtful = [own for own in left if own not in faults]
    if any(own.factor and _beyond(own, _PLAIN) for own in factors):
        rest += [
            replace(own, _rank=min(own._rank, Rank.USUAL), _harm=min(own._harm, 0.2))
            for own in (*sensors.slight, *doubtful)
        ]
    else:
        leading, rest = [*leading, *sensors.slight], rest + doubtful
    # The factors hold only inside the mended model.
    if any(own.remedy is None and own in leading for own in mended):
        factors = [
            own._withheld("That may follow from the first finding.") for own in factors if own.size < 1
        ] + [own for own in factors if own.size >= 1]
    if mended:
        factors = [replace(own, evidence=f"With the sensors mended: {own.evidence}") for own in factors]
    return [
        *(replace(own, _rank=Rank.SENSOR, _harm=-k) for k, own in enumerate(leading)),
        *factors,
        *rest,
    ], notes
