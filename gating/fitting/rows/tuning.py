"""Tune on logs in which every measurement is the target's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from gating._base.arguments import ABSURD, Bools, Floats
from gating._base.notes import About, Note, detail
from gating._base.progress import Advance
from gating.diagnostics import Verdict, check
from gating.diagnostics.rejections import lockouts
from gating.diagnostics.resolve import MODEL_SHARE
from gating.diagnostics.sample import sample_of
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.evidence import Evidence, model_warning
from gating.fitting.fisher import are_uncorrelated, sharp_top
from gating.fitting.fit import Fit
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Optimum
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.optimiser import maximise
from gating.fitting.rows.robust import Solution, are_ordinary, solve
from gating.fitting.rows.scored import scored
from gating.fitting.rows.stated import Stated, stated_by_rows
from gating.fitting.rows.white import shows_white
from gating.fitting.space import Space
from gating.gate import RECOVERY, USUAL_GATE, Gate
from gating.models.model import Model
from gating.models.parameters import RANGE

_JUMP = 4
_MOST_WILD = 0.1
"""A log is not white if it passes only without a greater share of its rows."""


def _fell_without_limit(likelihood: Likelihood, theta: Floats) -> Bools:
    """The variances that stopped only at their bound, or at the rounding error of the measurements."""
    space = likelihood.space
    if (own := theta[: len(space.names)]).min() >= -10:
        return np.zeros(len(own), bool)
    std = likelihood.scores(theta)[2]
    rounding = (std < 1e-13 * np.fmax.reduce(abs(likelihood.z), axis=0)).any(axis=1).mean() > 0.25
    return np.asarray(
        space.is_variance & ~space.limited[:, 0] & ((own < 1 - RANGE) | (rounding & (own < -10)))
    )


class Search(NamedTuple):
    """A top that has been found, and the checks of it that are still to be made."""

    conclude: Callable[[], Evidence]
    sure: tuple[Space, Optimum] | None = None
    """A sharp top with no outliers, which the checks cannot move."""


class Asked(NamedTuple):
    """How to fit and to judge."""

    robust: bool
    holdout: float
    alpha: float
    tolerance: float
    advance: Advance


def _is_white(seen: list[Problem], likelihood: Likelihood, solution: Solution, stated: Stated | None) -> bool:
    """Of the logs without their outliers."""
    parts = zip(seen, likelihood.parts, strict=True)
    kept = [runs.without(own, solution.outliers[part]) for own, part in parts]
    model = likelihood.space.model(solution.optimum.theta)
    return solution.outliers.mean() <= _MOST_WILD and shows_white(kept, model, stated)


def _may_be_white(free: Likelihood, theta: Floats) -> bool:
    """A quick look from a top that lies on a floor, which spares most real logs a second fit."""
    theta = theta[: len(free.space.names)]
    top = scored(free, theta, True, len(theta) + 5)[1] if free.is_dear else maximise(free.gaussian(), theta)
    return (rows := free.rows(top.theta, True)) is not None and are_uncorrelated(rows)


def _on_floor(space: Space, theta: Floats) -> bool:
    return bool((space.floored & (theta[: len(space.names)] < space.bounds[:, 0] + 0.01)).any())


def search_logs(space: Space, problems: list[Problem], asked: Asked, stated: Stated | None) -> Search:
    """With nothing ``stated``, the fit is plain maximum likelihood."""
    absurd = [np.asarray((abs(own.timeline.z) > ABSURD).any(axis=1)) & asked.robust for own in problems]
    problems = [runs.without(problem, rows) for problem, rows in zip(problems, absurd, strict=True)]
    seen = [runs.without(problem, runs.tail(problem, asked.holdout)) for problem in problems]
    likelihood = Likelihood(seen, space, asked.advance)
    robust = asked.robust and not any(sensor.outliers for sensor in space.start.sensors.values())
    optimum, rows = (likelihood.is_kalman and sharp_top(likelihood, space.frees_all_noise)) or (None, None)
    clean = rows is not None and (not robust or are_ordinary(rows.nis, rows.dof))
    if stated is not None and optimum is not None and clean and space.start.margin == 1:
        model = space.model(optimum.theta)
        stated = stated if stated.is_cut(model) and not shows_white(seen, model, stated) else None

    solved = cache(lambda: solve(likelihood, robust and not clean, optimum))

    def plain() -> Evidence:
        solution = solved()
        evidence = _checked(likelihood, solution, problems, absurd, asked, None)
        white = partial(_is_white, seen, likelihood, solution)
        return replace(evidence, fit=replace(evidence.fit, _is_white=white))

    def safe(stated: Stated) -> Evidence:
        floors = stated.floors(space.start, whole=not space.takes_margin)
        floored = Likelihood(seen, space.above(floors), asked.advance)
        solution = solve(floored, robust)
        theta, margin_for = solution.optimum.theta, stated.margin if space.takes_margin else None
        if _on_floor(floored.space, theta):
            may = space.start.margin == 1 and _may_be_white(likelihood, theta)
            if may and _is_white(seen, likelihood, solved(), stated):
                return plain()
        elif stated.is_unsafe(space.model(theta)) and _is_white(seen, floored, solution, stated):
            margin_for = None
        return _checked(floored, solution, problems, absurd, asked, margin_for)

    if stated is not None:
        return Search(partial(safe, stated))
    if optimum is None or not clean or any(map(np.any, absurd)):
        return Search(plain)
    return Search(plain, None if _fell_without_limit(likelihood, optimum.theta).any() else (space, optimum))


def _checked(
    likelihood: Likelihood,
    solution: Solution,
    problems: list[Problem],
    absurd: list[Bools],
    asked: Asked,
    margin_for: Callable[[Model], float] | None,
) -> Evidence:
    (_, holdout, alpha, tolerance, advance), space = asked, likelihood.space
    first, tails = (
        [runs.filtered(own, space.given) for own in problems],
        [runs.tail(own, holdout) for own in problems],
    )
    outliers = [solution.outliers[part] | rows for part, rows in zip(likelihood.parts, absurd, strict=True)]
    exact = _fell_without_limit(likelihood, solution.optimum.theta)

    def judged(model: Model) -> Verdict:
        logs = [
            runs.filtered(runs.without(problem, rows | tail), model)[0]._take(~tail)
            for problem, rows, tail in zip(problems, outliers, tails, strict=True)
        ]
        return check(logs, alpha=alpha * MODEL_SHARE, tolerance=tolerance)

    theta = solution.optimum.theta.copy()
    theta[np.flatnonzero(exact)] = space.origin[exact]
    after = judged(top := space.model(theta))
    uncertainty = Uncertainty.at(
        solution.objective, solution.optimum, space.is_variance, after.status == "inconsistent"
    )
    model, parameters, warnings = space.described(uncertainty, exact, alpha, margin_for)
    values = [own.value for own in parameters.values()]
    same = model.margin == top.margin and np.allclose(values, space.values(theta), rtol=1e-9, atol=0)
    after, held_out = after if same else judged(model), None
    if holdout:
        wild = np.zeros(len(solution.outliers), bool)
        if len(theta) > len(space.names):  # a mixture, which judges the unseen rows as it did the others
            wild = Likelihood(problems, space, advance).outlier_chances(theta) > 0.5
        logs = [
            runs.filtered(runs.without(problem, (wild | solution.outliers)[part]), model)[0]._take(rows)
            for problem, part, rows in zip(problems, likelihood.parts, tails, strict=True)
        ]
        held_out = check(logs, alpha=alpha * MODEL_SHARE, tolerance=_slack(uncertainty, space))
    if solution.outliers.any() and (longest := _longest_lockout(problems, model, alpha)):
        text = f"A gate locks the tuned filter out for {longest:,} rows, so give it recover_after={RECOVERY}."
        warnings.append(Note(text, About.LOCKOUT))
    if model.margin == 1 and any(np.convolve(own, np.ones(_JUMP), "same").max() == _JUMP for own in outliers):
        warnings.append(
            f"{_JUMP} or more outliers come in a row. If that is a real jump, tune each side of it alone."
        )
    if held_out is not None and held_out.findings and held_out.findings[0].cause != "outliers":
        warnings.append(
            detail(f"The fit does not carry over to the held-out rows. {held_out.findings[0].evidence}")
        )
    notes = dict.fromkeys(note for _, own in first for note in own)
    fit = Fit(
        model,
        parameters,
        solution.optimum.log_likelihood,
        (*notes, *warnings, *([] if exact.any() else model_warning(after, space, len(problems) > 1))),
        runs.named(problems, outliers),
        partial(check, [log for log, _ in first], alpha=alpha),
        after,
        held_out,
        alpha,
        (solution.objective, solution.optimum, space),
        _logs=problems,
        _stated=stated_by_rows(problems),
    )
    return Evidence(fit, space, uncertainty, exact)


def _longest_lockout(problems: list[Problem], model: Model, alpha: float) -> int:
    """Of the tuned filter on every row, behind its own gate or the usual one. 0 if the gate can recover."""
    gate = problems[0].gate or Gate(USUAL_GATE)
    if gate.recover_after:
        return 0
    logs = [runs.filtered(replace(problem, gate=gate), model)[0] for problem in problems]
    found = [lockouts(sample_of(log[name]), alpha) for log in logs for name in log.sensors]
    return int(max((ends - starts + 1).max(initial=0) for starts, ends in found))


def _slack(uncertainty: Uncertainty, space: Space) -> float:
    """The fit's own error in the level of S, which the held-out rows must not be blamed for."""
    errors = np.sqrt(uncertainty.cov.diagonal() / uncertainty.widening)[: len(space.names)]
    return float(np.exp(min(errors.min(), 0.5)))
