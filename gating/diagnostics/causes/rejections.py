"""More rejections than the gate should make: overconfidence where the other rows agree, and else outliers."""

from __future__ import annotations

import math

import numpy as np

from gating._base.printing import percent
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.causes.level import LETTERS, can_tell_q_from_r, wrong_scale
from gating.diagnostics.causes.outliers import KEPT_OUT
from gating.diagnostics.finding import Finding
from gating.diagnostics.level import HIGH_BULK, Level, typical_scale
from gating.diagnostics.rejections import Rejections, share_interval
from gating.diagnostics.sample import Sample

_SUGGESTIVE = 0.05  # a p-value that hints at a high level of NIS


def _outliers(rejections: Rejections, alpha: float) -> Finding:
    count, total = rejections.count, rejections.total
    return Finding(
        "outliers",
        rejections.sample.source.name,
        None,
        count / total,
        share_interval(count, total, alpha),
        f"The gate rejects {percent(count / total)} of the undisturbed rows ({count:,} of {total:,}), where it "
        f"should reject {percent(rejections.rate())}.",
        KEPT_OUT,
        _harm=0.1,
    )


class TooManyRejections(Cause):
    stage = 80

    def weights(self, sample: Sample) -> dict[str, float]:
        source = sample.source
        return {"rejections": 8 * (sample.gate is not None and not source.dropped and not source.crowding)}

    def test(self, audit: Audit) -> None:
        level, sample = audit.levels["rejections"], audit.sample
        if audit.level_explained or not level or audit.has("outliers", "bias"):
            return
        if (rejections := Rejections.of(sample)).p_value(audit.tolerance) >= level:
            return
        high = [own for own in audit.findings if (own.factor or 0) > 1]
        if high and high[0].component is not None:
            return
        ceiling = math.inf if (total := Level.of(sample)) is None else total.interval(level)[1]
        if math.isinf(ceiling) or rejections.p_value(ceiling) >= level:
            if high and can_tell_q_from_r(sample):
                return
            bulk_is_high = typical_scale(sample.relative[np.isfinite(sample.nis)]) > HIGH_BULK
            if high or total is None or bulk_is_high or total.law.tails(total.total)[1] < _SUGGESTIVE:
                rest = [own for own in audit.findings if own.cause not in (*LETTERS, "correlated")]
                audit.findings = [*rest, wrong_scale(sample, *rejections.scale(audit.alpha), None)]
                return
        audit.findings.append(_outliers(rejections, audit.alpha))
