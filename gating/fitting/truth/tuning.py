"""Tune to a reference, and say what that costs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from gating._base import chi2
from gating._base.arguments import Bools, Floats
from gating._base.notes import About, Note, detail
from gating._base.printing import counted, listed, number
from gating._base.progress import Advance
from gating.diagnostics import Verdict, check
from gating.diagnostics.finding import Finding
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.batch import Run, run_of
from gating.filtering.problem import Problem
from gating.fitting import budget, runs
from gating.fitting.evidence import IMPROVE, OF_THE_MODEL, Evidence
from gating.fitting.fit import Fit
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Objective, Optimum
from gating.fitting.objectives.reference import TruthLikelihood
from gating.fitting.optimiser import climb, maximise
from gating.fitting.parameters import Parameter
from gating.fitting.rows.stated import stated_by_rows
from gating.fitting.space import Freedom, Space
from gating.fitting.truth.lag import lag, lag_p_value, lag_share
from gating.gate import Gate
from gating.models.model import Model
from gating.reference import Reference, errors_against

_TRIAL_GATE = 0.999
_WORSE, _BETTER, _WIDER = 1.02, 0.9, 1.1
"""The ratios of RMSE, and of the gate's width, that are worth a word."""
_MOSTLY, _CLEAR = 0.5, 1e-3  # the share of NEES, and the p-value, at which a lag is fitted unasked
_BATCHES = 20
"""Those of `Uncertainty`'s sandwich."""


def top_of(likelihood: TruthLikelihood) -> tuple[Objective, Optimum]:
    """The best θ for the filter behind its gate, and a smooth objective about it.

    The gate must take part in the search, for without it wild rows decide the fit. The smooth objective then
    polishes the result, unless that makes the real filter worse.
    """
    gated = likelihood.gated()
    rough = maximise(gated, likelihood.space.origin)
    if not math.isfinite(rough.log_likelihood):
        raise GatingError(
            "The reference has no likelihood under any Q and R that were tried: the filter fails, or claims to "
            "know one of its states exactly. Give that state some noise, or the Reference a cov."
        )
    polished = climb(likelihood.smooth(rough.theta), rough.theta)
    theta = polished.theta if gated(polished.theta) >= rough.log_likelihood else rough.theta
    smooth = likelihood.smooth(theta)
    return smooth, Optimum(theta, smooth(theta), rough.converged or polished.converged)


def runs_of(problems: Sequence[Problem], model: Model) -> list[Run]:
    return [run_of(replace(problem, model=model)) for problem in problems]


def against_truth(verdict: Verdict) -> Finding | None:
    """The finding on the size of the true errors."""
    level = ("overconfident", "underconfident")
    return next((f for f in verdict.findings if f.sensor is None and f.cause in level), None)


def checked(found: list[Run], references: list[Reference], alpha: float, tolerance: float = 1.0) -> Verdict:
    if len(found) == 1:
        return check(found[0], truth=references[0], alpha=alpha, tolerance=tolerance)
    return check(found, truth=references, alpha=alpha, tolerance=tolerance)


def part_of(run: Run, rows: Bools) -> Run:
    """Some rows of a run. ``rows`` is in the order of the time stamps, which delays may have changed."""
    index = run._problem.rows.index
    kept = rows[index[index >= 0]] if len(index) else rows
    return replace(run, t=run.t[kept], x=run.x[kept], P=run.P[kept], innovations=run.innovations._take(kept))


def _rmse_ratio(new: Sequence[Run], old: Sequence[Run], references: Sequence[Reference]) -> float:
    """Of the position, where the reference has one. Otherwise the root mean square of each state's ratio."""

    def squares(found: Sequence[Run]) -> Floats:
        pairs = zip(found, references, strict=True)
        errors = np.concatenate([errors_against(own, r.t, r.x, r.P, r.model).error for r, own in pairs])
        return np.asarray(np.nanmean(errors**2, axis=0))

    after, before = squares(new), np.maximum(squares(old), np.finfo(float).tiny)
    position = np.isin(references[0].states, ("x", "y", "z"))
    return math.sqrt(
        after[position].sum() / before[position].sum() if position.any() else np.mean(after / before)
    )


def _gate_cost(after: Verdict) -> list[str]:
    """By how much S exceeds the scatter of the innovations, as a width."""
    loose = {
        name: math.sqrt(own.expected / own.mean_nis)
        for name, own in after.sensors.items()
        if own.count and 0 < own.mean_nis < min(own.bounds[0], own.expected / _WIDER**2)
    }
    if not loose:
        return []
    widths = [number(width, 2) + f" ({name})" * (len(after.sensors) > 1) for name, width in loose.items()]
    return [
        detail(
            f"A gate is now {listed(widths, 8)} times as wide as the innovations need, which is the cost of covering "
            "slow error. Do not lower Q or R to mend the NIS."
        )
    ]


def _has_wild_rows(found: Sequence[Run], alpha: float) -> bool:
    """Whether any NIS is too large for χ², once their median is set right."""
    nis, dof = (np.concatenate([getattr(run.innovations, key) for run in found]) for key in ("nis", "dof"))
    nis, dof = nis[dof > 0], dof[dof > 0]
    counts = np.maximum(np.arange(dof.max(initial=0) + 1), 1)
    return bool(len(nis)) and bool(
        (nis > np.median(nis / chi2.isf(0.5, counts)[dof]) * chi2.isf(alpha / len(nis), counts)[dof]).any()
    )


def _gate_advice(
    space: Space,
    seen: list[Problem],
    references: list[Reference],
    tails: list[Bools],
    fitted: list[Run],
    advance: Advance,
) -> list[str]:
    """For a filter with no gate: whether one that is fitted behind a gate would be nearer the reference."""
    gated = [replace(problem, gate=Gate(_TRIAL_GATE)) for problem in seen]
    theta = maximise(TruthLikelihood(gated, space, references, advance, tails).gated(), space.origin).theta
    found = [part_of(run, ~tail) for run, tail in zip(runs_of(gated, space.model(theta)), tails, strict=True)]
    if (ratio := _rmse_ratio(found, fitted, references)) > _BETTER:
        return []
    rejected = sum(int(run.innovations.rejected.sum()) for run in found)
    return [
        f"Wild rows distort this fit. With gate={_TRIAL_GATE}, which rejects {counted(rejected, 'row')}, the RMSE is "
        f"{number(ratio, 2)} times this. Tune and run it so."
    ]


def _doubted_delay(
    space: Space, fit: Fit, seen: list[Problem], references: list[Reference], advance: Advance
) -> list[str]:
    """Whether a delay has moved although the filter shows no lag without it."""
    names = space.delays
    starts = dict(zip(space.names, space.values(space.origin), strict=True))
    moved = [
        n for n in names if not fit.parameters[n].interval[0] <= starts[n] <= fit.parameters[n].interval[1]
    ]
    if not moved or budget.stopped():
        return []
    gated = TruthLikelihood(seen, space, references, advance).gated()
    theta = maximise(gated.holding(np.isin(space.names, names), space.origin), space.origin).theta
    if lag_p_value(runs_of(seen, space.model(theta)), references) < fit._alpha:
        return []
    return [
        f"{listed(moved, 20)} may not be real, since the estimates do not trail the reference without it."
    ]


def _stretched(space: Space, fit: Fit, shift: float) -> dict[str, Parameter]:
    """The parameters, with each delay's interval stretched by the likelihood's own bias. See `lag`."""
    parameters = dict(fit.parameters)
    for block, part in space.parts:
        if block.name in space.delays:
            own, limits = parameters[block.name], [block.values(end)[0] for end in space.bounds[part].T]
            limits = np.where(space.limited[part.start], limits, [-math.inf, math.inf]).tolist()
            low, high = np.clip(np.add(own.interval, sorted([0.0, shift])), *limits).tolist()
            parameters[block.name] = Parameter(own.value, (low, high), own.kind)
    return parameters


def gather_truth(
    space: Space,
    problems: list[Problem],
    references: list[Reference],
    robust: bool,
    holdout: float,
    alpha: float,
    advance: Advance,
    tolerance: float = 1.0,
) -> Evidence:
    """Fit to the references, and check the result against them."""
    tails = [runs.tail(problem, holdout) for problem in problems]
    likelihood = TruthLikelihood(problems, space, references, advance, tails)
    objective, optimum = top_of(likelihood)
    uncertainty = Uncertainty.at(objective, optimum, space.is_variance, True)
    exact = np.zeros(len(space.names), bool)
    # The sandwich's variance is itself estimated from few batches, so Student's t takes the normal's place.
    model, parameters, warnings = space.described(
        uncertainty, exact, float(2 * ndtr(stdtrit(_BATCHES - 1, alpha / 2)))
    )
    first, last = runs_of(problems, space.given), runs_of(problems, model)
    guess, fitted = (
        [part_of(run, ~tail) for run, tail in zip(own, tails, strict=True)] for own in (first, last)
    )
    after, held_out = checked(fitted, references, alpha * MODEL_SHARE, tolerance), None
    ratios, held_out_before = {"fitted": _rmse_ratio(fitted, guess, references)}, None
    if against_truth(after) is not None or any(own.cause in OF_THE_MODEL for own in after.findings):
        warnings.append(
            Note(f"The model is at fault, or the noise that was fixed or bounded. {IMPROVE}", About.MODEL)
        )
    if holdout:
        old, new = (
            [part_of(run, tail) for run, tail in zip(own, tails, strict=True)] for own in (first, last)
        )
        covered = [i for i, run in enumerate(new) if not np.isnan(references[i]._at(run.t)[0]).all()]
        if not covered:
            raise GatingError(
                "The reference covers none of the held-out rows. Leave holdout out, or cut the log short."
            )
        old, new, own = [old[i] for i in covered], [new[i] for i in covered], [references[i] for i in covered]
        held_out_before = partial(checked, old, own, alpha)
        errors = np.sqrt(uncertainty.cov.diagonal())[space.is_variance]
        slack = (
            math.exp(errors.min(initial=0.5)) if len(errors) else 1.0
        )  # the fit's own error in the level of P
        held_out, ratios["held-out"] = (
            checked(new, own, alpha * MODEL_SHARE, slack),
            _rmse_ratio(new, old, own),
        )
        if (left := against_truth(held_out)) is not None:
            warnings.append(detail(f"The fit does not carry over to the held-out rows. {left.evidence}"))
    if worse := [f"{number(ratio)} on the {rows} rows" for rows, ratio in ratios.items() if ratio > _WORSE]:
        warnings.append(f"RMSE grows by a factor of {listed(worse)}, for the sake of honest covariances.")
    seen = [runs.without(problem, tail) for problem, tail in zip(problems, tails, strict=True)]
    advice = []
    if robust and problems[0].gate is None and not budget.stopped() and _has_wild_rows(fitted, alpha):
        advice = _gate_advice(space, seen, references, tails, fitted, advance)
    notes = dict.fromkeys(note for run in first for note in run.notes)
    fit = Fit(
        model,
        parameters,
        likelihood.of(model),
        (*advice, *notes, *warnings, *_gate_cost(after)),
        (),
        partial(checked, first, references, alpha),
        after,
        held_out,
        alpha,
        (objective, optimum, space),
        _logs=problems,
        _references=references,
        _stated=stated_by_rows(problems),
        _held_out_before=held_out_before,
    )
    fit = replace(fit, warnings=(*_doubted_delay(space, fit, seen, references, advance), *fit.warnings))
    if space.delays:
        fit = replace(fit, parameters=_stretched(space, fit, lag(fitted, references)))
    return Evidence(fit, space, uncertainty, exact)


def to_truth(
    model: Model, freedom: Freedom, problems: list[Problem], references: list[Reference], *settings: Any
) -> Fit:
    """With the further arguments of `gather_truth`. A lag that makes up most of the errors is fitted as a delay."""
    paces = runs.paces(problems)
    fit = gather_truth(space := Space(model, freedom, paces), problems, references, *settings).fit
    if space.delays or budget.stopped() or any(own._asked or own._reach < math.inf for own in references):
        return fit
    found = runs_of(problems, fit.model)
    if lag_share(found, references) < _MOSTLY or lag_p_value(found, references) > _CLEAR:
        return fit
    freedom = freedom._replace(free=[*freedom.free, *(f"delay[{name}]" for name in paces)])
    seconds = lag(found, references)
    note = (
        f"The estimates {'trail' if seconds > 0 else 'lead'} the reference by about {number(abs(seconds), 2)} s, so "
        "a delay was fitted. If the reference's clock is what is off, give --align clock instead."
    )
    try:
        return gather_truth(Space(model, freedom, paces), problems, references, *settings).fit._noting([note])
    except GatingError:  # too few rows are left for a free delay
        return fit
