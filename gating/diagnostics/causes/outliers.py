"""Values far beyond the bulk."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from gating._base import chi2
from gating._base.arguments import ABSURD, Bools, Floats
from gating._base.printing import percent
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.causes.start_up import transient
from gating.diagnostics.finding import Finding
from gating.diagnostics.level import typical_scale
from gating.diagnostics.rejections import excess, share_interval
from gating.diagnostics.remedy import SetGate
from gating.diagnostics.sample import Sample, calm
from gating.gate import RECOVERY, USUAL_GATE
from gating.innovations.wording import nis_text

_TAIL = 1e-3
"""A value is wild beyond the point that this share of good values pass."""
_TOGETHER = 3  # the fewest outliers that make a cluster
_MEDIAN = 0.454936423119572  # of χ² with one degree of freedom
GATE = SetGate(USUAL_GATE, RECOVERY)
USE_GATE = f"Do not raise R. Gate them at {USUAL_GATE}, with recover_after={RECOVERY}."
_NO_GATE_HELPS = "The gate lets many of them in. Let gating improve fit the sensor's outliers= setting."
KEPT_OUT = "The gate keeps them out, so keep it, and do not raise R."


def _scales(squares: Floats, parts: list[Bools], floor: float) -> Floats:
    """The bulk's scale in each part of the log, but never less than the filter claims."""
    scales = np.full(squares.shape, floor)
    for part in parts:
        for series, scale in zip(squares, scales, strict=True):
            scale[part] = max(typical_scale(series[part]), floor)
    return scales


def _wild_values(
    sample: Sample, parts: list[Bools], level: float, alpha: float, tolerance: float
) -> tuple[Sample, Finding | None]:
    """Test for too many wild values, or one that is too wild. Returns the sample without them.

    ``parts`` are the stretches of the log, each judged by its own spread, so that noise which is
    merely too large is not taken for outliers.
    """
    dof = sample.log.dof
    if sample.z is None:
        limit = sample.quantile(_TAIL)
        squares, medians, degrees = sample.nis[None], sample.quantile(0.5), dof
    else:
        limit = chi2.isf(_TAIL / np.maximum(np.arange(len(sample.z) + 1), 1), 1)[dof]
        squares, medians, degrees = sample.z**2, np.array(_MEDIAN), np.ones_like(dof)
    if not (squares > limit).any():
        return sample, None
    scales = _scales(squares / medians, parts, tolerance)
    size = np.fmax.reduce(squares / scales, axis=0)
    wild = (size > limit) & np.logical_or.reduce(parts)
    fresh = sample.eligible & calm(wild, sample.log.track)
    count, total = int((wild & fresh).sum()), int(fresh.sum())
    if not wild.any():
        return sample, None
    worst = int(np.argmax(np.where(wild, size / limit, 0)))
    # A rejection unsettles the next rows, so only an undisturbed row can be called too wild on its own.
    lone = int(np.argmax(np.where(wild & sample.eligible, size / limit, 0)))
    terms = int(sample.eligible.sum()) * len(squares)
    p_lone = (
        terms * float(chi2.sf(size[lone], degrees[lone])) if wild[lone] and sample.eligible[lone] else 1.0
    )
    if 2 * min(excess(count, total, _TAIL), p_lone) >= level:
        return sample, None
    share = max(count, 1) / max(total, 1)
    extent = f"{percent(share)} of the measurements are" if count > 3 else "At least one measurement is"
    clean = sample.without(wild, aftermath=True)
    clean = replace(clean, cut=float((limit * scales).max()))
    gated = sample.gate is not None and sample.outside[wild].mean() > 0.5
    return clean, Finding(
        cause="outliers",
        sensor=sample.source.name,
        factor=None,
        size=share,
        interval=share_interval(max(count, 1), max(total, 1), alpha),
        evidence=f"{extent} far beyond the spread of the rest. The worst, at {sample.place(worst)}, "
        f"has NIS {nis_text(sample.log.nis[worst])}.{_cluster(sample, wild)}",
        advice=KEPT_OUT if gated else USE_GATE if sample.gate is None else _NO_GATE_HELPS,
        remedy=GATE if sample.gate is None else None,
        _harm=0.1 if gated else math.log1p(float(sample.nis[wild].sum() / dof.sum())),
    )


def _absurd_value(sample: Sample, alpha: float) -> Finding | None:
    """A capped NIS that the filter took in. Whatever follows it says nothing of Q, R or a bias."""
    early = np.arange(len(sample.nis)) < transient(sample)
    if not (taken := (sample.nis >= ABSURD) & sample.log.accepted & ~early).any():
        return None
    count, total = int(taken.sum()), len(taken)
    return Finding(
        "outliers",
        sample.source.name,
        None,
        count / total,
        share_interval(count, total, alpha),
        f"The filter took in a measurement with NIS {nis_text(ABSURD)}, first at {sample.place(taken.argmax())}.",
        f"It is a placeholder, or the filter diverged. Remove that row, or gate at {USUAL_GATE}.",
        remedy=GATE,
        _harm=math.log(ABSURD),
    )


def _cluster(sample: Sample, wild: Bools) -> str:
    rows = np.flatnonzero(wild)
    together = len(rows) >= _TOGETHER and rows[-1] - rows[0] < 2 * len(rows)
    return (
        f" They come together from {sample.place(rows[0])}, as at a jump or a manoeuvre." if together else ""
    )


class Outliers(Cause):
    stage = 30
    headlines: ClassVar = {"outliers": "the measurements hold outliers"}

    def weights(self, sample: Sample) -> dict[str, float]:
        """Beside a track that missed, clutter looks like an outlier."""
        return {"outliers": 6 * (not sample.source.crowding)}

    def test(self, audit: Audit) -> None:
        change, usable = audit.change, audit.usable
        parts = [usable] if change is None else [usable & change.later, usable & ~change.later]
        audit.sample, found = _wild_values(
            audit.sample, parts, audit.levels["outliers"], audit.alpha, audit.tolerance
        )
        audit.findings += [found] if found else []


class AbsurdValue(Cause):
    stage = 90

    def test(self, audit: Audit) -> None:
        alone = [own.cause for own in audit.findings] == ["outliers"]
        if (
            not alone
            and (audit.whole.nis >= ABSURD).any()
            and (found := _absurd_value(audit.whole, audit.alpha))
        ):
            audit.findings = [found]
