"""`diagnose`: which of Q, R and the sensors' models is wrong, and by how much."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base import chi2
from gating._base.arguments import collected, fraction, instance, real
from gating._base.printing import listed, number, span
from gating._base.progress import showing
from gating.consistency import zeros
from gating.consistency.conclusion import conclude
from gating.consistency.rejections import share_interval
from gating.consistency.verdict import CAUTIOUS, Finding, Verdict
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.models.parameters import Covariance
from gating.tuning import runs
from gating.tuning.evidence import IMPROVE, MODEL_SHARE, Evidence, beyond_tuning
from gating.tuning.logs import Asked
from gating.tuning.optimiser import climb
from gating.tuning.precedence import ranked
from gating.tuning.rivals import weigh
from gating.tuning.space import Freedom
from gating.tuning.track_causes import led_by_tracks, misregistration
from gating.tuning.truth_diagnosis import diagnose_truth
from gating.tuning.tuner import Given, screened, search, with_references

_POWER = 3.6
"""Standard errors at which a wrong factor is found nine times in ten."""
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
    level = alpha * (1 - 0.75 * MODEL_SHARE)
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


def _outliers(evidence: Evidence, alpha: float) -> list[Finding]:
    fit = evidence.fit
    if not fit.outliers:
        return []
    sensors, total = {outlier.sensor for outlier in fit.outliers}, evidence.uncertainty.objective.rows
    return [
        Finding(
            "outliers",
            sensors.pop() if len(sensors) == 1 else None,
            None,
            len(fit.outliers) / total,
            share_interval(len(fit.outliers), total, alpha),
            fit._outlier_list(),
            f"Raising R is not the cure. {IMPROVE}",
            _harm=0.05,
        )
    ]


def _covering(evidence: Evidence, findings: list[Finding]) -> list[Finding]:
    """Under a margin no R is cut, and each factor is the one that goes with that margin."""
    given, fit, theta = evidence.space.given, evidence.fit, evidence.uncertainty.optimum.theta
    if fit.model.margin == given.margin == 1:
        return findings
    blocks = _noises(evidence)
    scatter = {own.sensor: math.exp(theta[i]) for i, own in enumerate(blocks) if own.sensor}
    factors = [f"{own.name} by {number(fit.parameters[own.name].value)}" for own in blocks]
    together = f"Multiply {listed(factors, 20)} together, and set margin={fit.model.margin:g}."
    found = []
    for own in findings:
        if own.sensor and (level := scatter[own.sensor]) < 1:
            evidence_ = (
                f"The readings scatter with at most {number(level, 2)} of the stated variance. "
                "Slow error may make up the rest, so the stated accuracy is kept."
            )
            own = replace(own, cause="r_too_large", factor=None, size=level, interval=(0.0, level), _harm=0.3)
            found.append(replace(own, evidence=evidence_, advice=together))
        elif not own.interval[0] <= 1 <= own.interval[1]:
            found.append(replace(own, advice=together))
    return [own for own in found if given.margin == 1 or own.cause not in CAUTIOUS]


def verdict_of(evidence: Evidence, alpha: float, tolerance: float) -> Verdict:
    fit, blocks = evidence.fit, _noises(evidence)
    sensors = dict(fit.before.sensors)
    if evidence.lacking:
        blind = {name: replace(own, detectable=math.inf) for name, own in sensors.items()}
        return conclude(
            fit.before._log, [], blind, [], alpha, tolerance, lacking=dict.fromkeys(blind, evidence.lacking)
        )
    if evidence.among_clutter:  # the likelihood sees more than the tracker's log does
        errors = np.sqrt(evidence.uncertainty.cov.diagonal())[: len(blocks)]
        for block, error in zip(blocks, errors, strict=True):
            if block.sensor is not None:
                sensors[block.sensor] = replace(
                    sensors[block.sensor], detectable=tolerance * math.exp(min(_POWER * error, 99))
                )
    if blamed := zeros.to_blame(fit.before.findings, fit.after.findings):
        note = "No factor is given, since the other noise would only make up for the zero. Mend that first."
        return replace(
            conclude(fit.before._log, blamed, sensors, [note], alpha, tolerance, hedge=""), _fit=fit
        )
    culprits = _culprits(evidence, alpha, tolerance)
    cleared = [
        block.name if len(fit.model.sensors) > 1 or block.sensor is None else block.name[0]
        for i, block in enumerate(blocks)
        if i not in culprits and fit.parameters[block.name].interval[1] < math.inf
    ]
    rest = f"; no evidence against {listed(cleared)}" if cleared else ""
    findings = []
    for i in culprits:
        block, factor = blocks[i], fit.parameters[blocks[i].name]
        letter, value = block.name[0], 0.0 if evidence.exact[i] else factor.value
        side = "small" if value > 1 else "large"
        findings.append(
            Finding(
                f"{letter.lower()}_too_{side}",
                block.sensor,
                value,
                value,
                factor.interval,
                f"{letter if block.sensor else block.name} is too {side}.",
                f"Multiply it by {number(value)} ({span(factor.interval)}){rest}."
                if value
                else "The measurements show no noise at all.",
                _harm=1 + math.log(value) if value > 1 else 0.5 - value / 4,
            )
        )
    sources = {source.name: source for source in fit.before._log._sources}
    findings = [zeros.without_factor(f, sources[f.sensor]) if f.sensor else f for f in findings]
    findings = _covering(evidence, findings)
    named = {finding.sensor for finding in findings if finding._zero}
    findings += _outliers(evidence, alpha)
    for left in map(beyond_tuning, fit.after.findings):
        if left.cause == "r_too_small" and left.sensor in named:
            continue
        if left.cause != "lockout" and not (left.cause == "outliers" and fit.outliers):
            evidence_left = f"Even with the best Q and R: {left.evidence}"
            first = left.cause == "bias" or (left.cause == "overconfident" and left.component is not None)
            harm = 100 + left._harm if first else min(left._harm, 0.2)  # those distort the factors
            findings.append(replace(left, evidence=evidence_left, _harm=harm))
    notes = [warning for warning in fit.warnings if not warning.startswith("The best Q and R")]
    notes += [finding.evidence for finding in fit.before.findings if finding.cause == "lockout"]
    cautions = [note for source in sources.values() for note in zeros.caution(source, findings)]
    notes += [note for note in dict.fromkeys(cautions) if not any(note in own for own in fit.after.notes)]
    if not culprits:
        factors = (f"{name} {span(p.interval)}" for name, p in fit.parameters.items())
        notes.append(f"Values that fit the data: {'; '.join(factors)}.")
    notes += [
        note
        for note in fit.after.notes
        if not note.startswith("Too few rows")
        and "selected sample" not in note
        and "its range" not in note
        and "The jacobian of" not in note
    ]
    if all(block.sensor is not None for block in blocks):
        notes.append(
            "Q is 0, so it was not tested. If the state wanders at all, that alone makes R look too small."
        )
    notes += [
        "The table is of the tracker's assigned detections. Clutter distorts their mean NIS and adds to the "
        "rejections, so Q and R are judged by a fit that allows for it."
    ] * evidence.among_clutter
    return replace(conclude(fit.before._log, findings, sensors, notes, alpha, tolerance, hedge=""), _fit=fit)


def _weighed(
    model: Model, given: Given, robust: bool, white: bool, alpha: float, tolerance: float, progress: bool
) -> Verdict:
    """The verdict on Q and R, and on the causes that rival them."""
    z = collected(given.z) if isinstance(given.z, Iterator) else given.z

    def gathered(freedom: Freedom) -> Evidence:
        with showing(progress, "passes over the data") as advance:
            asked = Asked(robust, 0.0, alpha, tolerance, advance)
            return search(
                model, freedom, given._replace(z=z), asked, white or not runs.are_scans(z)
            ).conclude()

    evidence = gathered(Freedom.scaled(model))
    if runs.are_scans(z):
        if (shifted := misregistration(evidence.fit)) and shifted.sensor:
            evidence = gathered(Freedom.scaled(model)._replace(free=[f"offset[{shifted.sensor}]"]))
        return led_by_tracks(verdict_of(evidence, alpha, tolerance), evidence, shifted, alpha, tolerance)
    problems = runs.problems_of(model, z, given.t, given.u, given.prior, given.t0, as_gate(given.gate))
    with showing(progress, "passes for other causes") as advance:
        rivals = weigh(evidence, screened(problems)[0], Asked(robust, 0.0, alpha, tolerance, advance), white)
    return ranked(verdict_of(rivals.evidence, alpha, tolerance), rivals, evidence.fit)


def diagnose(
    model: Model,
    z: Any,
    *,
    t: Any = None,
    u: Any = None,
    prior: Any = None,
    t0: Any = None,
    gate: Gate | float | None = None,
    birth: Gaussian | None = None,
    field_of_view: Any = None,
    max_coast: float | None = None,
    confirm_within: float | None = None,
    truth: Any = None,
    robust: bool = True,
    white: bool = False,
    alpha: float = 0.05,
    tolerance: float = 1.0,
    progress: bool = False,
) -> Verdict:
    """Say which of Q and each R is wrong, and the factor that mends it.

    It fits one factor to each, as `tune` does, and tests the model's own values against the fit. The
    arguments are those of `tune` and `check`. Noise that is exactly 0 is taken as known. As in `tune`, the stated
    accuracy is kept unless the errors are white, and the factors are those to use.

    Except on scans, it weighs a sensor's delay, offset, scale or wander, and a duplicated source, against Q
    and R. Those come first, and Q and R are then tested inside the mended model. On scans, a misregistered
    sensor or broken tracks come first.
    With ``truth``, the filter is judged against the truth, and the factors and any delay, offset or scale
    are fitted to it.

    Returns
    -------
    Verdict
    """
    instance(model, "model", Model)
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    given = Given(z, t, u, prior, t0, gate, birth, field_of_view, max_coast, confirm_within)
    model = model._labelled(1.0) if white or truth is not None else model
    if truth is not None:
        with showing(progress, "passes over the data") as advance:
            return diagnose_truth(
                model, *with_references(model, given, truth), robust, alpha, tolerance, advance
            )
    return _weighed(model, given, robust, white, alpha, tolerance, progress)
