"""Score any model on the same rows: by its predictions of the measurements, or against a reference."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from joblib import cpu_count
from scipy.special import chdtr

from gating._base.arguments import Bools, Floats
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.extensions.extension import Pace, Scope
from gating.fitting.improving.constraints import Constraints
from gating.fitting.objective import Objective
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.objectives.reference import TruthLikelihood
from gating.fitting.rows.stated import variances
from gating.fitting.space import Space
from gating.reference import Reference

LONG = 4_000
"""Rows. Candidates on more are scored on one half only, and are raced."""
_VERY_LONG, _THREADED = 10_000, 2_500
SHORTEST = 5
"""A log with fewer readings may not even start the state of a richer motion."""
_MANY, _START = 8, 10
_BLOCK = 20
"""Rows. Short blocks give both halves their share of each regime, and prediction errors are uncorrelated."""
_FEWEST_BATCHES = 8


def measured(problem: Problem) -> int:
    return int((~np.isnan(problem.timeline.z).all(axis=1)).sum())


def _idle() -> None:
    """Progress is counted in candidates, not in passes."""


@dataclass(frozen=True, eq=False)
class Logs:
    """The rows of all logs, end to end. A row that a model does not score has the term 0."""

    problems: list[Problem]
    references: list[Reference] | None
    floors: dict[str, float]
    cells: list[Floats]
    """As in `Readings`."""
    constraints: Constraints

    @cached_property
    def paces(self) -> dict[str, Pace]:
        return runs.paces(self.problems)

    @cached_property
    def rows(self) -> int:
        return sum(len(own.timeline.z) for own in self.problems)

    @property
    def scope(self) -> Scope:
        held = self.constraints
        return Scope(
            self.paces,
            partial(variances, self.problems),
            held.asks_for,
            frozenset(name for name in self.paces if held.R(name) == "fixed"),
            held.holds_motion,
            held.robust,
            has_reference=self.references is not None,
            has_inputs=bool(self.problems[0].timeline.u.size),
            has_prior=any(own.prior is not None and not own.unscored for own in self.problems),
        )

    def leading(self, share: float) -> Logs:
        """The first share of each log, where that is long enough to use."""
        rest = round(1 - share, 12)  # 1 − 0.8 falls short of 0.2, and would let a held-out row in
        heads = [runs.head(own, int((~runs.tail(own, rest)).sum())) for own in self.problems]
        kept = [index for index, own in enumerate(heads) if measured(own) >= SHORTEST]
        references = self.references and [self.references[index] for index in kept]
        cells = [self.cells[index][: len(heads[index].timeline.z)] for index in kept]
        return Logs([heads[index] for index in kept], references, self.floors, cells, self.constraints)

    @cached_property
    def fronts(self) -> Logs | None:
        """The first halves, where logs are many enough for those to hold every regime. They take half the time."""
        return self.leading(0.5) if len(self.problems) >= _MANY and self.rows > LONG else None

    @cached_property
    def half(self) -> Bools:
        """Every other block of rows, or else the first halves. True errors last, so a reference needs those."""
        if self.fronts is None and self.references is None:
            return np.asarray(np.arange(self.rows) // _BLOCK % 2 == 0)
        return ~np.concatenate([runs.tail(own, 0.5) for own in self.problems])

    @cached_property
    def settled(self) -> Bools:
        """All rows but the first few of a long log. One bad row at the start would decide the choice through those."""
        counts = [len(own.timeline.z) for own in self.problems]
        return np.concatenate([np.arange(count) >= min(_START, count // _BLOCK) for count in counts])

    def _scattered(self, likelihood: TruthLikelihood, values: Floats) -> Floats:
        starts, whole = np.cumsum([0, *(len(own.timeline.z) for own in self.problems)]), np.zeros(self.rows)
        whole[np.concatenate([a + rows for a, rows in zip(starts, likelihood.scored, strict=False)])] = values
        return whole

    def likelihood(self, space: Space) -> Likelihood | TruthLikelihood:
        """Only modes on a very long log repay being compiled for their size."""
        sized = space.start.motion._mode_count > 1 and self.rows > _VERY_LONG
        problems = [runs.under(own, space.start) for own in self.problems]
        if self.references is None:
            return Likelihood(problems, space, _idle, sized=sized)
        return TruthLikelihood(problems, space, self.references, _idle, sized=sized)

    @cached_property
    def is_native(self) -> bool:
        return self.problems[0].engine(sized=False).is_native

    def objective(self, likelihood: Likelihood | TruthLikelihood) -> Objective:
        own, space = self._objective(likelihood), likelihood.space
        if not self.is_native or self.rows * space.start.motion._mode_count < _THREADED:
            return own
        return own.shared(lambda: self._objective(self.likelihood(space)), cpu_count())

    def _objective(self, likelihood: Likelihood | TruthLikelihood) -> Objective:
        if isinstance(likelihood, TruthLikelihood):
            own = likelihood.gated()
            return replace(
                own, terms=lambda theta: self._scattered(likelihood, own.terms(theta)), rows=self.rows
            )
        own, cells = likelihood.gaussian(), np.concatenate(self.cells)
        if not cells.any():
            return own
        # A rounded reading has a chance of 1 at most, so a density over 1 / cell earns nothing. Otherwise the
        # repeats of one coarsely rounded log would buy a mode of their own.
        most = -np.log(cells, out=np.full(len(cells), -np.inf), where=cells > 0)
        return replace(
            own, terms=lambda theta: np.where((terms := own.terms(theta)) == 0, 0.0, np.minimum(terms, most))
        )

    def regions(self, likelihood: Likelihood | TruthLikelihood, theta: Floats) -> Floats:
        """For each row, the chance that the smallest region holding it has. It is uniform for an honest model."""
        if isinstance(likelihood, Likelihood):
            nis, dof, _ = likelihood.scores(theta)
            return np.asarray(chdtr(np.maximum(dof, 1), nis))
        nees, states = likelihood.nees(theta)
        return self._scattered(likelihood, chdtr(states, nees))

    def lasting(self, terms: Floats) -> float:
        """How many rows are worth one independent row, from the scatter of the means of batches."""
        if self.references is None or len(own := terms[terms != 0]) < 2 * _FEWEST_BATCHES:
            return 1.0
        ranks = own.argsort().argsort()  # so that one wild row does not decide
        batches = np.array_split(ranks, max(math.isqrt(len(own)) // 2, _FEWEST_BATCHES))
        return max(
            float(np.var([batch.mean() for batch in batches], ddof=1) * len(batches[0]) / ranks.var()), 1.0
        )
