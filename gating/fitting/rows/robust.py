"""A fit that outliers do not sway, and that is the plain one when there are none."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gating._base import chi2
from gating._base.arguments import Bools, Floats, Ints
from gating.fitting import budget
from gating.fitting.extensions.outliers import SHARES
from gating.fitting.objective import Objective, Optimum
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.optimiser import MANY, ascend, maximise, survey
from gating.fitting.rows.scored import scored
from gating.models.parameters import RANGE

_EVIDENCE = 5.0
"""The gain in log-likelihood that outliers must bring, to be believed."""
_HINT = 1.0
"""A gain, with Q and R held, from which a refit of them would not reach that."""
_MOST_WILD, _ROUNDS, _HEAD, _WILD = 10, 6, 8, 20.0
_HELD, _HELD_FACTOR = 0.05, math.log(1e4)
_FIRST_GUESS = np.log([0.03, 100.0])
_PLAINLY = 0.25
"""The gain in log-likelihood for each row at which outliers are too gross for a Gaussian fit to be a guide."""
_FEW = 0.1
"""A larger share of outliers may be a fault of the model, so the Gaussian fit must be heard."""
_LONG = 1000
"""On fewer rows, a Gaussian fit costs too little to be worth skipping."""


@dataclass(frozen=True, eq=False)
class Solution:
    objective: Objective
    optimum: Optimum
    outliers: Bools


def are_ordinary(nis: Floats, dof: Ints) -> bool:
    """Whether no NIS is too large for so many rows."""
    return bool((nis <= chi2.isf(0.05 / len(nis), np.maximum(np.arange(dof.max() + 1), 1))[dof]).all())


def _looks_clean(likelihood: Likelihood, theta: Floats) -> bool:
    return are_ordinary(*likelihood.scores(theta)[:2])


def _screen(likelihood: Likelihood, theta: Floats) -> list[int]:
    """Leave out a few rows if they make nine tenths of all NIS, or one that makes half of a long log's.

    Nothing can be fitted until they are gone. A wild row that starts the state, or follows a gap, shows
    only in the rows after it.
    """
    z, removed = likelihood.z, {}
    nis, dof, _ = likelihood.scores(theta)
    goal = nis.sum() / 10

    def without(row: int) -> Floats:
        kept, z[row] = z[row].copy(), np.nan
        rest = likelihood.scores(theta)[0]
        z[row] = kept
        return rest

    for _ in range(min(_MOST_WILD, int((dof > 0).sum()) // 8)):
        worst = int(nis.argmax())
        trials = {row: without(row) for row in range(worst, max(worst - 4, -1), -1) if row not in removed}
        row = min(trials, key=lambda row: trials[row].sum())
        if trials[row].sum() > nis.sum() * (1 - 0.5 / _MOST_WILD):
            break
        nis, removed[row], z[row] = trials[row], z[row].copy(), np.nan
        if nis.sum() < goal * (5 if len(removed) == 1 and len(nis) >= _LONG else 1):
            return list(removed)
    for row, values in removed.items():
        z[row] = values
    return []


def _screen_starts(likelihood: Likelihood, theta: Floats) -> list[int]:
    """Leave out a row that started the state, if that calms the next rows more than leaving out any of them.

    Such a row is not scored, so the mixture cannot doubt it.
    """
    z = likelihood.z
    nis, dof, _ = likelihood.scores(theta)
    filled = (
        part.start + np.flatnonzero(~np.isnan(z[part]).all(axis=1))[:_HEAD] for part in likelihood.parts
    )
    heads = np.array([rows for rows in filled if len(rows) == _HEAD and nis[rows].sum() > _WILD], int)
    if not len(heads):
        return []
    rest = []
    for rows in heads.T:
        kept, z[rows] = z[rows].copy(), np.nan
        rest.append(likelihood.scores(theta)[0][heads].sum(axis=1))
        z[rows] = kept
    best = heads[np.arange(len(heads)), np.argmin(rest, axis=0)]
    wild = best[(dof[best] == 0) & (nis[heads].sum(axis=1) - np.min(rest, axis=0) > _WILD)]
    z[wild] = np.nan
    return list(wild.tolist())


def _bulk_vanishes(likelihood: Likelihood, mixture: Objective, optimum: Optimum) -> bool:
    """Whether the good rows' R could be far smaller still, with the outliers' R kept as it is."""
    space = likelihood.space
    of_r = space.is_variance * [block.sensor is not None for block in space.blocks for _ in block.names]
    of_r &= ~space.limited[:, 0]
    return (
        bool(of_r.any())
        and mixture(optimum.theta + 5.0 * np.r_[-1.0 * of_r, 0, 1]) > optimum.log_likelihood - 2
    )


def _mixture(likelihood: Likelihood, theta: Floats) -> Objective:
    """An R of the wrong shape makes one component's ordinary noise look like outliers, so those must be wilder."""
    imbalance = likelihood.imbalance(theta)
    return likelihood.mixture() if imbalance < 2 else likelihood.mixture(min(9 * imbalance**2, 1e4))


def _fits_held_values(likelihood: Likelihood, theta: Floats) -> bool:
    """Held values can be fitted exactly, by calling all ordinary noise an outlier.

    A sensor that only rounds repeats values too, but few of its changes are taken for outliers.
    """
    held = [rows[~same] for rows, same in likelihood.repeats() if same.mean() > _HELD]
    if not held or theta[:-2].min() < 1 - RANGE:
        return bool(held)
    chances = likelihood.outlier_chances(theta)
    return theta[-1] > _HELD_FACTOR and any(chances[rows].sum() >= _FEW * len(rows) for rows in held)


def _is_dominated(likelihood: Likelihood, rough: Optimum) -> bool:
    """Whether one row of a long log makes a quarter of all NIS."""
    if len(likelihood.z) < _LONG or not math.isfinite(rough.log_likelihood):
        return False
    return bool((nis := likelihood.scores(rough.theta)[0]).max() > nis.sum() / 4)


def _straight_to_mixture(likelihood: Likelihood, rough: Optimum) -> Solution | None:
    """The mixture from the caller's start, where a few rows are plainly wild.

    They throw an ungated nonlinear filter about, so that its Gaussian likelihood is rough, and its top misleads.
    """
    origin, rows = likelihood.space.origin, len(likelihood.z)
    if rows < _LONG or not math.isfinite(rough.log_likelihood) or _looks_clean(likelihood, rough.theta):
        return None
    mixture, goal = _mixture(likelihood, rough.theta), rough.log_likelihood + _PLAINLY * rows
    if mixture(start := mixture.clipped(np.r_[origin, _FIRST_GUESS])) < goal:
        return None
    mixed = maximise(mixture, start)
    taken = likelihood.outlier_chances(mixed.theta) > 0.5
    if taken.mean() > _FEW or _bulk_vanishes(likelihood, mixture, mixed):
        return None
    z = likelihood.z.copy()
    if _screen_starts(likelihood, mixed.theta[:-2]) or _fits_held_values(likelihood, mixed.theta):
        likelihood.z[:] = z
        return None
    return Solution(mixture, mixed, taken)


def _mixed(mixture: Objective, start: Floats, plain: Optimum) -> Optimum:
    """The mixture's top. Many parameters are not refitted for outliers that gain next to nothing at the plain top."""
    if len(plain.theta) > MANY:
        held, theta = np.arange(len(start)) < len(plain.theta), np.r_[plain.theta, start[-2:]]
        alone = maximise(mixture.holding(held, theta), theta)
        if max(alone.log_likelihood, mixture(start)) < plain.log_likelihood + _HINT:
            return alone
    return maximise(mixture, start)


def solve(likelihood: Likelihood, robust: bool, optimum: Optimum | None = None) -> Solution:
    """Fit in stages: the Gaussian; the same without wild rows; a mixture, if it is clearly better.

    ``optimum`` is the Gaussian's, if that is known.
    """
    if likelihood.is_dear:
        return Solution(*scored(likelihood, likelihood.space.origin, robust))
    gaussian, outliers = likelihood.gaussian(), np.zeros(len(likelihood.z), bool)
    if optimum is None:
        rough = survey(gaussian, likelihood.space.origin)
        if robust and not likelihood.is_linear:
            if _is_dominated(likelihood, rough) and (wild := _screen(likelihood, rough.theta)):
                outliers[wild], rough = True, survey(gaussian, likelihood.space.origin)
            if early := _straight_to_mixture(likelihood, rough):
                return replace(early, outliers=early.outliers | outliers)
        optimum = ascend(gaussian, rough)
    earlier = list[Floats]()
    for _ in range(_ROUNDS if robust else 0):
        if (
            budget.stopped()
            or not math.isfinite(optimum.log_likelihood)
            or _looks_clean(likelihood, optimum.theta)
        ):
            break
        if wild := _screen(likelihood, optimum.theta):
            outliers[wild] = True
            optimum = maximise(gaussian, likelihood.space.origin)
            continue
        mixture = _mixture(likelihood, optimum.theta)
        starts = (
            mixture.clipped(np.r_[own, _FIRST_GUESS]) for own in (optimum.theta, likelihood.space.origin)
        )
        mixed = _mixed(mixture, max([*starts, *map(mixture.clipped, earlier)], key=mixture), optimum)
        earlier = [mixed.theta]
        if wild := _screen_starts(likelihood, mixed.theta[:-2]):
            outliers[wild] = True
            optimum = maximise(gaussian, optimum.theta)
            continue
        exact = _fits_held_values(likelihood, mixed.theta)
        if mixed.log_likelihood - optimum.log_likelihood > _EVIDENCE and not exact:
            taken = likelihood.outlier_chances(mixed.theta) > 0.5
            if taken.mean() < SHARES[1]:
                if not _bulk_vanishes(likelihood, mixture, mixed):
                    return Solution(mixture, mixed, outliers | taken)
                likelihood.z[taken] = np.nan  # so that the plain fit can name the collapse
                return Solution(gaussian, maximise(gaussian, mixed.theta[:-2]), outliers | taken)
        break
    return Solution(gaussian, optimum, outliers)
