"""Which of Q and each R is wrong, by likelihood ratios against the fit, and what the tuned filter still shows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gating._base import chi2
from gating._base.notes import About, Note, detail, without
from gating._base.printing import counted, listed, number, span
from gating.diagnostics import zeros
from gating.diagnostics.causes.outliers import GATE, KEPT_OUT, USE_GATE
from gating.diagnostics.finding import CAUTIOUS, Basis, Finding, Rank
from gating.diagnostics.rejections import share_interval
from gating.diagnostics.remedy import Scale
from gating.diagnostics.resolve import NOISE_SHARE
from gating.diagnostics.verdict import SensorSummary
from gating.fitting.evidence import Evidence, beyond_tuning
from gating.fitting.optimiser import climb
from gating.models.parameters import Covariance

_POWER = 3.6
"""Standard errors at which a wrong factor is found nine times in ten."""
_PLAIN = 0.2  # false detections a gate, from which their effect on a table is plain to see
_NAMING_SHARE = 0.1
"""Once something is wrong, each of Q and R is named at this part of alpha, so that the innocent seldom is."""


def _noises(evidence: Evidence) -> list[Covariance]:
    """Q and each R, whose factors come first in θ."""
    return [block for block in evidence.space.blocks if isinstance(block, Covariance)]


def _culprits(evidence: Evidence, alpha: float, tolerance: float) -> list[int]:
    """A likelihood-ratio test of the whole start, and then of each factor."""
    uncertainty, count = evidence.uncertainty, len(_noises(evidence))
    theta = uncertainty.optimum.theta
    tested = [i for i in range(count) if not uncertainty.idle[i]]
    if evidence.exact.any() or not tested:
        return np.flatnonzero(evidence.exact[:count]).tolist()
    held = np.arange(len(theta)) < count
    nearest = np.where(held, np.clip(theta, -math.log(tolerance), math.log(tolerance)), theta)
    level = alpha * NOISE_SHARE
    if uncertainty.is_costly:  # Wald's test of each factor, with Bonferroni's bound for the whole
        losses = {i: uncertainty.rough_loss(i, nearest[i]) for i in tested}
        if 2 * max(losses.values()) <= chi2.isf(level / len(tested), 1):
            return []
    else:
        top = climb(uncertainty.objective.holding(held, nearest), nearest)
        loss = (uncertainty.optimum.log_likelihood - top.log_likelihood) / uncertainty.widening[tested].mean()
        if chi2.sf(max(2 * loss, 0), len(tested)) >= level:
            return []
        losses = {i: uncertainty.loss(i, nearest[i]) for i in tested}
    clear = [i for i in tested if 2 * losses[i] > chi2.isf(alpha * _NAMING_SHARE, 1)]
    return clear or [max(losses, key=losses.__getitem__)]


def _factors(evidence: Evidence, culprits: list[int]) -> list[Finding]:
    fit, blocks, found = evidence.fit, _noises(evidence), []
    cleared = [
        block.name if len(fit.model.sensors) > 1 or block.sensor is None else "R"
        for i, block in enumerate(blocks)
        if i not in culprits and fit.parameters[block.name].interval[1] < math.inf
    ]
    rest = f"; no evidence against {listed(cleared)}" if cleared else ""
    sources = {source.name: source for source in fit.before._log._sources}
    for i in culprits:
        block, factor = blocks[i], fit.parameters[blocks[i].name]
        value = 0.0 if evidence.exact[i] else factor.value
        side, advice = (
            "small" if value > 1 else "large",
            f"Multiply it by {number(value)} ({span(factor.interval)}){rest}.",
        )
        finding = Finding(
            f"{'r' if block.sensor else 'q'}_too_{side}",
            block.sensor,
            value,
            value,
            factor.interval,
            f"{'R' if block.sensor else block.name} is too {side}.",
            advice if value else "The measurements show no noise at all, so check that they are real.",
            remedy=Scale({block.name: value}) if value else None,
            _harm=1 + math.log(value) if value > 1 else 0.5 - value / 4,
            _basis=Basis.FIT,
        )
        found.append(zeros.without_factor(finding, sources[block.sensor]) if block.sensor else finding)
    return found


def _under_a_margin(evidence: Evidence, findings: list[Finding], culprits: list[int]) -> list[Finding]:
    """No R is then cut, and the factors hold only together with that margin."""
    given, fit, blocks = evidence.space.given, evidence.fit, _noises(evidence)
    remedy = Scale({own.name: fit.parameters[own.name].value for own in blocks}, fit.model.margin)
    factors = [f"{name} by {number(value)}" for name, value in remedy.factors.items()]
    advice, found = f"Multiply {listed(factors, 20)} together, and set margin={fit.model.margin:g}.", []
    for own, level in zip(
        findings, np.exp(evidence.uncertainty.optimum.theta[culprits]).tolist(), strict=True
    ):
        if own.sensor and level < 1:
            text = f"The scatter is at most {number(level, 2)} of the stated variance. Slow error may be the rest."
            own = own._withheld(
                advice, cause="r_too_large", size=level, interval=(0.0, level), evidence=text, _harm=0.3
            )
            found.append(
                replace(own, remedy=remedy, _headline="the readings scatter less than their stated accuracy")
            )
        elif (level > 1) == (own.size > 1) and not own.interval[0] <= 1 <= own.interval[1]:
            found.append(replace(own, advice=advice, remedy=remedy))
    found = sorted(
        (own for own in found if given.margin == 1 or own.cause not in CAUTIOUS), key=lambda own: own._order
    )
    return found[:1] + [
        replace(own, advice="The change above mends this too. Make it once.") for own in found[1:]
    ]


def _outliers(evidence: Evidence, alpha: float) -> list[Finding]:
    if not (outliers := evidence.fit.outliers):
        return []
    sensors, total = {own.sensor for own in outliers}, evidence.uncertainty.objective.rows
    places = [f"row {own.row}" if own.line is None else f"line {own.line}" for own in outliers]
    gated = evidence.fit.before._log._sources[0].gate is not None
    return [
        Finding(
            "outliers",
            sensors.pop() if len(sensors) == 1 else None,
            None,
            len(outliers) / total,
            share_interval(len(outliers), total, alpha),
            f"Found {counted(len(outliers), 'outlier')}: {listed(places)}.",
            KEPT_OUT if gated else USE_GATE,
            remedy=None if gated else GATE,
            _harm=0.05,
            _basis=Basis.FIT,
        )
    ]


def _left(evidence: Evidence, factors: list[Finding]) -> list[Finding]:
    """What the tuned filter still shows. A bias, or one component's level, distorts the factors."""
    zero, found = {own.sensor for own in factors if own._rank is Rank.ZERO}, []
    for left in map(beyond_tuning, evidence.fit.after.findings):
        said = (left.cause == "r_too_small" and left.sensor in zero) or (
            left.cause == "outliers" and evidence.fit.outliers
        )
        if left.cause == "lockout" or said:
            continue
        if left.cause == "bias" or (left.cause == "overconfident" and left.component is not None):
            left = replace(left, _rank=Rank.MODEL if left._rank is Rank.USUAL else left._rank)
        elif left._rank is not Rank.ZERO:
            left = replace(left, _rank=min(left._rank, Rank.USUAL), _harm=min(left._harm, 0.2))
        found.append(replace(left, evidence=f"Even with the best Q and R: {left.evidence}"))
    return found


class Judged(NamedTuple):
    factors: list[Finding]
    outliers: list[Finding]
    left: list[Finding]
    sensors: dict[str, SensorSummary]
    notes: list[str]


def _sensors(evidence: Evidence, tolerance: float) -> dict[str, SensorSummary]:
    """Among clutter, the likelihood sees more than the tracker's log does."""
    sensors, errors = dict(evidence.fit.before.sensors), np.sqrt(evidence.uncertainty.cov.diagonal())
    if evidence.lacking:
        return {name: replace(own, detectable=math.inf) for name, own in sensors.items()}
    for block, error in zip(_noises(evidence), errors, strict=False) if evidence.among_clutter else ():
        if block.sensor is not None:
            detectable = tolerance * math.exp(min(_POWER * error, 99))
            sensors[block.sensor] = replace(sensors[block.sensor], detectable=detectable)
    return sensors


def judge_noise(evidence: Evidence, alpha: float, tolerance: float) -> Judged:
    fit, sensors = evidence.fit, _sensors(evidence, tolerance)
    if evidence.lacking:
        return Judged([], [], [], sensors, [])
    if blamed := zeros.to_blame(fit.before.findings, fit.after.findings):
        note = "No factor is given, since the other noise would only make up for the zero. Mend that first."
        return Judged(blamed, [], [], sensors, [note])
    factors = _factors(evidence, culprits := _culprits(evidence, alpha, tolerance))
    if max(fit.model.margin, evidence.space.given.margin) > 1:
        factors = _under_a_margin(evidence, factors, culprits)
    notes = without(fit.warnings, {About.MODEL})
    notes += [detail(own.evidence) for own in fit.before.findings if own.cause == "lockout"]
    notes += [note for source in fit.before._log._sources for note in zeros.caution(source, factors)]
    notes += without(fit.after.notes, {About.TABLE, About.CROWDING, About.JACOBIAN, About.ZERO})
    if not culprits:
        values = (f"{name} {span(own.interval)}" for name, own in fit.parameters.items())
        notes.append(detail(f"Values that fit the data: {'; '.join(values)}."))
    if all(block.sensor is not None for block in _noises(evidence)):
        notes.append(
            "Q is 0, so it was not tested. If the state wanders at all, that alone makes R look too small."
        )
    if evidence.among_clutter:
        text = "Clutter distorts the table, which is of your tracker. Q and R are judged by a fit that allows for it."
        notes.append(
            Note(text, About.CROWDING, detail=all(own.crowding < _PLAIN for own in fit.before._log._sources))
        )
    return Judged(factors, _outliers(evidence, alpha), _left(evidence, factors), sensors, notes)
