"""A long run of rejections, in which the filter and the sensor have parted ways."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from gating._base.arguments import Ints
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.finding import Finding, Rank
from gating.diagnostics.rejections import locked_rows, lockouts
from gating.diagnostics.remedy import SetGate
from gating.diagnostics.sample import Sample
from gating.gate import RECOVERY


def longest(sample: Sample, starts: Ints, ends: Ints) -> Finding:
    """A finding on the longest of these runs."""
    start, end = starts[k := np.argmax(ends - starts)], ends[k]
    length, until = (
        float(end - start + 1),
        "the end of the log" if end == len(sample.log) - 1 else sample.time(end),
    )
    others = f", the longest of {len(starts):,} such runs" if len(starts) > 1 else ""
    recovers = sample.gate is not None and sample.gate.recover_after
    return Finding(
        "lockout",
        sample.source.name,
        None,
        length,
        (length, length),
        f"The gate rejected {length:,.0f} measurements in a row, from {sample.time(start)} to {until}{others}.",
        "If the sensor was right there, "
        + ("raise Q with gating tune." if recovers else f"give the gate recover_after={RECOVERY}."),
        start=sample.log.t[start],
        remedy=None if recovers else SetGate(None, RECOVERY),
        _rank=Rank.LOCKOUT,
        _harm=length,
    )


class Lockout(Cause):
    stage = 95
    headlines: ClassVar = {"lockout": "the gate locked the filter out of its measurements"}

    def prepare(self, audit: Audit) -> None:
        audit.leave_out(locked_rows(audit.whole, audit.alpha))

    def test(self, audit: Audit) -> None:
        starts, ends = lockouts(audit.whole, audit.alpha)
        if not len(starts):
            return
        found = longest(audit.whole, starts, ends)
        if audit.burst and (locked_rows(audit.whole, audit.alpha) & audit.burst.rows).any():
            advice = "That follows from errors so much larger than expected, so mend those first."
            found = found._withheld(advice, _rank=Rank.USUAL, _harm=0.2)
        audit.findings.append(found)
