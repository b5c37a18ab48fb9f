"""`diagnose` against a reference."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gating._base.notes import About, without
from gating._base.printing import listed, number, span
from gating._base.progress import Advance
from gating.diagnostics.conclusion import conclude
from gating.diagnostics.finding import CAUTIOUS, Basis, Finding, Rank
from gating.diagnostics.remedy import Scale
from gating.diagnostics.verdict import Verdict
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.choices import chosen
from gating.fitting.diagnosing.sensors import finding_on, untold
from gating.fitting.evidence import Evidence
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.fit import Fit
from gating.fitting.space import Freedom, Space
from gating.fitting.truth.calibration import Miscalibration, miscalibrations
from gating.fitting.truth.lag import lag_p_value, lag_share
from gating.fitting.truth.tuning import against_truth, checked, gather_truth, runs_of
from gating.models.model import Model
from gating.models.parameters import Covariance
from gating.reference import Reference

_DELAY_SHARE, _CALIBRATION_SHARE = 0.2, 0.05
"""The parts of alpha that go to the test for a delay, and to those for an offset or a scale."""
_FAR_LESS = 0.7
_MOST = 0.5
"""An offset or a scale that replaces no delay must account for this share of the NEES."""


def _delays(evidence: Evidence, leads: bool) -> list[Finding]:
    findings, given = [], evidence.space.given
    for name, sensor in given.sensors.items():
        delay = evidence.fit.parameters.get(f"delay[{name}]")
        if delay is not None and not delay.interval[0] <= sensor.delay <= delay.interval[1]:
            found = finding_on(SENSOR_ERRORS["delay"], name, evidence.fit, given, "the reference")
            findings.append(replace(found, _rank=Rank.SENSOR if leads else Rank.TRUTH, _harm=-1.0))
    return findings


def _explains_most(evidence: Evidence) -> bool:
    """Whether the delays alone bring over half of the fit's gain in log-likelihood."""
    space, objective, optimum = evidence.space, evidence.uncertainty.objective, evidence.uncertainty.optimum
    start = objective(space.origin)
    alone = objective(np.where(space.is_variance, space.origin, optimum.theta))
    return bool(alone - start > (optimum.log_likelihood - start) / 2)


def _miscalibration(found: list[Miscalibration], lag: float | None, alpha: float) -> Miscalibration | None:
    """The offset or scale that accounts for most of the NEES. ``lag`` is the share of a delay that has passed.

    To replace such a delay raises no new alarm, so it is enough to explain more.
    """
    if lag is None:
        passed = [
            own for own in found if own.share > _MOST and own.p < alpha * _CALIBRATION_SHARE / len(found)
        ]
    else:
        passed = [own for own in found if own.share > lag and own.p < alpha]
    return max(passed, key=lambda own: own.share, default=None)


def _factors(evidence: Evidence, tolerance: float, raised: bool) -> list[Finding]:
    """Those whose interval leaves out 1, on the side that mends the filter's confidence."""
    findings = []
    for block in evidence.space.blocks:
        factor, letter = evidence.fit.parameters[block.name], block.name[0]
        if letter in "QR" and (
            factor.interval[0] > tolerance if raised else factor.interval[1] < 1 / tolerance
        ):
            side = "small" if raised else "large"
            findings.append(
                Finding(
                    f"{letter.lower()}_too_{side}",
                    block.sensor,
                    factor.value,
                    factor.value,
                    factor.interval,
                    f"Against the reference, {letter if block.sensor else block.name} is too {side}.",
                    f"Multiply it by {number(factor.value)} ({span(factor.interval)}).",
                    remedy=Scale({block.name: factor.value}),
                    _rank=Rank.TRUTH,
                    _harm=-2.0,
                    _basis=Basis.FIT,
                )
            )
    return findings


def _where_it_sits(
    model: Model,
    problems: list[Problem],
    evidence: Evidence,
    faults: list[Finding],
    fitted: Callable[[list[str]], Evidence],
) -> tuple[Evidence, list[Finding]]:
    """A sign or a mount takes the place of what was found, if it leaves far less of the true error."""

    def error_of(own: Evidence) -> float:
        return own.fit.after.accuracy.rmse if own.fit.after.accuracy else math.inf

    sign, mount = SENSOR_ERRORS["sign"], SENSOR_ERRORS["mount"]
    turned = chosen(model, ["sign"], problems)
    if flipped := [name for name in model.sensors if turned.sensors[name] is not model.sensors[name]]:
        found = (sign.finding(name, (), turned, model, "the other sensors") for name in flipped)
        return evidence, [replace(own, _rank=Rank.SENSOR) for own in found]
    for name in (own for own in model.sensors if mount.suits(model, own)):
        ratio = error_of(placed := fitted([mount.item(name)])) / error_of(evidence)
        if ratio < _FAR_LESS:
            found_one = finding_on(mount, name, placed.fit, model, "the reference")
            evidence, faults = placed, [replace(found_one, _rank=Rank.SENSOR)]
        elif ratio < 1 / _FAR_LESS:
            faults = [
                untold(own, f"mount of {name!r}") if own.cause in mount.mimics else own for own in faults
            ]
    return evidence, faults


def diagnose_truth(
    model: Model,
    problems: list[Problem],
    references: list[Reference],
    robust: bool,
    alpha: float,
    tolerance: float,
    advance: Advance,
) -> tuple[Verdict, Fit]:
    """Judge the filter against the references, and take the mending factors and sensor errors from a fit to them."""

    def fitted(free: list[str]) -> Evidence:
        space = Space(model, Freedom.scaled(model)._replace(free=free), paces)
        return gather_truth(space, problems, references, robust, 0.0, alpha, advance, tolerance)

    paces = runs.paces(problems)
    given = runs_of(problems, model)
    before = checked(given, references, alpha * (1 - _DELAY_SHARE - _CALIBRATION_SHARE), tolerance)
    evidence, level = fitted([]), against_truth(before)
    notes, faults, tuned = list(before.notes), list[Finding](), runs_of(problems, evidence.fit.model)
    lags = lag_p_value(tuned, references) < alpha * _DELAY_SHARE
    lag = lag_share(given, references) if lags else None
    if wrong := _miscalibration(list(miscalibrations(problems, references, model)), lag, alpha):
        evidence = fitted([f"{wrong.kind}[{wrong.sensor}]"])
        fault = finding_on(SENSOR_ERRORS[wrong.kind], wrong.sensor, evidence.fit, model, "the reference")
        faults = [replace(fault, _rank=Rank.SENSOR)]
    if lags and not faults:
        try:
            shifted = fitted([f"delay[{name}]" for name in paces])
        except GatingError as error:
            notes.append(f"The estimates seem to be shifted in time, but no delay could be fitted. {error}")
        else:
            faults = _delays(shifted, level is None or _explains_most(shifted))
            evidence = shifted if faults else evidence
    if level or faults:
        evidence, faults = _where_it_sits(model, problems, evidence, faults, fitted)
    fit = evidence.fit
    # Where the fit gives the factors, those that the innovations ask for would only contradict it.
    findings = [
        f
        for f in before.findings
        if f is not level and f.cause not in CAUTIOUS and (f.factor is None or not (level or faults))
    ]
    if level is not None:
        noises = (own.name for own in evidence.space.blocks if isinstance(own, Covariance))
        remedy = Scale({name: fit.parameters[name].value for name in noises})
        factors = [f"{name} by {number(value)}" for name, value in remedy.factors.items()]
        advice = f"{'Mend the sensor, then multiply' if faults else 'Multiply'} {listed(factors, 20)}, all together."
        findings.append(replace(level, advice=advice, remedy=remedy, _rank=Rank.TRUTH, _harm=1.0))
        findings += [] if faults else _factors(evidence, tolerance, level.cause == "overconfident")
        notes += without(fit.warnings, {About.MODEL})
    found = conclude(before._log, [*faults, *findings], before.sensors, notes, alpha, tolerance)
    same = before if not found.findings and not before.findings else found
    return replace(
        before,
        status=same.status,
        findings=found.findings,
        notes=same.notes,
        alpha=alpha,
        _headline=same._headline,
    ), fit
