"""The likelihood of a reference under a filter's own estimates and covariances, as a function of θ.

Each row adds log N(true state; x, P). This is the prediction likelihood of Abbeel, Coates, Montemerlo, Ng and
Thrun, "Discriminative Training of Kalman Filters", Robotics: Science and Systems, 2005.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Bools, Floats, floats, rows
from gating._base.printing import counted
from gating._base.progress import Advance
from gating.diagnostics.matching import Match, usable
from gating.errors import GatingError
from gating.filtering.batch import run_of
from gating.filtering.problem import Problem
from gating.filters import seam
from gating.fitting import runs
from gating.fitting.objective import Objective
from gating.fitting.space import Space
from gating.models.model import Model
from gating.models.parameters import Covariance, Setting
from gating.reference import Errors, Reference, errors_against

_FEWEST_ROWS = 20
"""One for each batch of the intervals."""
_ROUGH_STEP = 0.05
"""Differences this wide step over the jumps where a gate changes its mind."""


def references_of(truth: Any, problems: Sequence[Problem], thin: bool = True) -> list[Reference]:
    """One for each log. An array holds the true state at each row of the given model's run."""
    listed = isinstance(truth, list | tuple) and len(truth) > 0
    if len(problems) == 1 and not (listed and len(truth) == 1):
        truth = [truth]
    elif isinstance(truth, Reference):
        truth = [truth] * len(problems)
    if not isinstance(truth, list | tuple | np.ndarray) or len(truth) != len(problems):
        raise GatingError(f"z holds {len(problems)} runs, so truth must be a list with one item for each.")
    return [_reference(own, problem, thin) for own, problem in zip(truth, problems, strict=True)]


def _reference(truth: Any, problem: Problem, thin: bool) -> Reference:
    if isinstance(truth, Reference):
        return usable(run_of(problem, sized=False), truth, thin)
    model, t = problem.model, np.sort(problem.times(problem.model))
    values, moving = floats(truth, "truth", missing=True), model.motion._size
    values = rows(
        values, "truth", len(model.state_names) if values.size > len(t) * moving else moving, missing=True
    )
    if len(values) != len(t):
        raise GatingError(
            f"truth has {len(values):,} rows for a run of {len(t):,}. Give one state for each row, or a Reference."
        )
    return Reference(t, values[:, :moving], model.state_names[:moving])._with(_match=Match())


def nees_and_log_det(error: Floats, cov: Floats) -> tuple[Floats, Floats]:
    """Of each row: eᵀP⁻¹e and log |P|, by elimination on all rows at once. Not finite where P is singular."""
    e, P = error.T.copy(), cov.transpose(1, 2, 0).copy()
    nees, log_det = np.zeros(len(error)), np.zeros(len(error))
    with np.errstate(all="ignore"):
        for i in range(len(e)):
            nees += e[i] ** 2 / P[i, i]
            log_det += np.log(P[i, i])
            gain = P[i + 1 :, i] / P[i, i]
            e[i + 1 :] -= gain * e[i]
            P[i + 1 :, i + 1 :] -= gain[:, None] * P[i, i + 1 :]
    return nees, log_det


class _Log:
    """One log, ready to be filtered many times."""

    def __init__(self, problem: Problem, reference: Reference, sized: bool = True) -> None:
        self.problem, self.reference = problem, reference
        self.engine, self.out = problem.engine(sized), problem.output(log=True, states=True)

    def errors(self, model: Model) -> Errors | None:
        """In the order of the time stamps. None if the filter fails."""
        problem, engine, out = self.problem, self.engine, self.out
        engine.load(model)
        engine.driver.gate.streaks[:] = 0
        if problem.attempt(engine, problem.start(engine), out)[0]:
            return None
        return errors_against(self.reference, problem.times(model), out.x, out.P, model)

    def comparable(self, reach: float) -> Bools:
        """The rows that have an error at every delay within ``reach`` seconds of the model's own."""
        problem, reference = self.problem, self.reference
        problem.run(self.engine, self.out)
        t = problem.times(problem.model)
        errors = errors_against(reference, t, self.out.x, self.out.P, problem.model)
        if not reach:
            return errors.known
        s = time.elapsed(t, reference.t[0])
        first, last = (np.searchsorted(reference._seconds, s + shift, "right") for shift in (-reach, reach))
        stretch = np.r_[-1, 0, np.cumsum(~reference._bridged)]
        within = (stretch[first] == stretch[last]) & (first > 0) & reference._bridged[last - 1]
        settled = s > s[~np.isfinite(self.out.P).all(axis=(1, 2))].max(initial=-np.inf) + 2 * reach
        return np.asarray(errors.known & within & settled)


class TruthLikelihood:
    """Of the references, under the filter with the problems' own gate.

    The same rows are scored at every θ. ``hidden`` marks, for each log, rows that are neither used nor scored.
    """

    def __init__(
        self,
        problems: Sequence[Problem],
        space: Space,
        references: Sequence[Reference],
        advance: Advance,
        hidden: Sequence[Bools] | None = None,
        sized: bool = True,
    ) -> None:
        self.space, self._advance = space, advance
        hidden = hidden or [runs.tail(problem, 0) for problem in problems]
        self._logs = [
            _Log(replace(runs.without(problem, tail), model=space.start), reference, sized)
            for problem, tail, reference in zip(problems, hidden, references, strict=True)
        ]
        carried = {name for problem in problems for name in problem.timeline.with_own_noise()}
        for block in space.blocks:
            if isinstance(block, Covariance) and block.sensor in carried and block.mode != "scale":
                raise GatingError(
                    f'Rows of {block.sensor!r} carry their own covariance, so its R can only be "scale" or "fixed".'
                )
        reach = self._reach()
        self.scored = [
            np.flatnonzero(log.comparable(reach) & ~tail)
            for log, tail in zip(self._logs, hidden, strict=True)
        ]
        self.rows = sum(map(len, self.scored))
        if self.rows < _FEWEST_ROWS:
            needs = (
                f" A free delay needs it unbroken for {reach:.3g} s on each side of a row." if reach else ""
            )
            raise GatingError(
                f"The reference covers {counted(self.rows, 'row')} of those to be fitted, and a fit needs "
                f"{_FEWEST_ROWS}.{needs}"
            )

    def _reach(self) -> float:
        """How far any delay can move, in seconds."""
        shifts = [
            abs(block.values(np.array([end]))[0] - block.values(np.zeros(1))[0])
            for block, part in self.space.parts
            if isinstance(block, Setting) and block.shifts_time
            for end in self.space.bounds[part.start]
        ]
        return float(max(shifts, default=0.0))

    def _errors(self, logs: Sequence[_Log], model: Model) -> tuple[Floats, Floats] | None:
        errors, covs = [], []
        for log, scored in zip(logs, self.scored, strict=True):
            if (found := log.errors(model)) is None:
                return None
            errors.append(found.error.take(scored, axis=0))
            covs.append(found.cov.take(scored, axis=0))
        return np.concatenate(errors), np.concatenate(covs)

    def _terms(self, logs: Sequence[_Log], model: Model) -> Floats:
        self._advance()
        if (found := self._errors(logs, model)) is not None:
            nees, log_det = nees_and_log_det(*found)
            if np.isfinite(nees).all() and np.isfinite(log_det).all():
                return np.asarray(-0.5 * (nees + log_det + found[0].shape[1] * math.log(2 * math.pi)))
        return np.full(self.rows, -np.inf)

    def of(self, model: Model) -> float:
        """The log-likelihood of a model behind the gate."""
        return float(self._terms(self._logs, model).sum())

    def _objective(self, logs: Sequence[_Log]) -> Objective:
        def terms(theta: Floats) -> Floats:
            return self._terms(logs, self.space.model(theta))

        return Objective(terms, self.rows, self.space.bounds, self.space.directions())

    def gated(self) -> Objective:
        """Of the very filter that will be run. It jumps wherever the gate changes its mind about a row."""
        objective = self._objective(self._logs)
        return objective if self._logs[0].problem.gate is None else replace(objective, step=_ROUGH_STEP)

    def nees(self, theta: Floats) -> tuple[Floats, int]:
        """Of each scored row, and their degrees of freedom."""
        if (found := self._errors(self._logs, self.space.model(theta))) is None:
            return np.full(self.rows, np.inf), 1
        return nees_and_log_det(*found)[0], found[0].shape[1]

    def rejected(self, theta: Floats) -> list[Bools]:
        """The rows of each log that the gate keeps out."""
        self._errors(self._logs, self.space.model(theta))
        return [np.asarray(log.out.outcome == seam.REJECTED) for log in self._logs]

    def smooth(self, theta: Floats) -> Objective:
        """With the gate's decisions held as they are at this θ."""
        return self._objective(
            [
                _Log(replace(runs.without(log.problem, out), gate=None), log.reference)
                for log, out in zip(self._logs, self.rejected(theta), strict=True)
            ]
        )
