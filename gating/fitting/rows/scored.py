"""The top for a model whose every run is dear, by the scoring steps that tune a function.

The last slopes then stand for the likelihood, so intervals and warnings take no further runs.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating.fitting.objective import Objective, Optimum
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.objectives.outcomes import Outcome, of_log
from gating.fitting.shipped.runner import Runner
from gating.fitting.shipped.scoring import Climb, climbed
from gating.fitting.shipped.settings import Settings
from gating.gate import RECOVERY, Gate

_GATE = Gate(1 - 1e-4, recover_after=RECOVERY)
"""It keeps wild rows from throwing the filter about."""


def _surface(likelihood: Likelihood, climb: Climb, theta: Floats) -> Objective:
    """A quadratic in the scoring step, with its top at θ."""
    space, best = likelihood.space, climb.best
    scores, information = climb.slopes.quadratic(best) if climb.slopes else (np.zeros((len(theta), 1)), 0)
    low, high = space.bounds.T
    pull = scores.mean(axis=1)
    scores -= (pull * ~(((theta <= low) & (pull < 0)) | ((theta >= high) & (pull > 0))))[:, None]
    height, rows = best.log_likelihood, scores.shape[1]

    def terms(point: Floats) -> Floats:
        step = np.where(space.is_variance, np.expm1(np.minimum(point - theta, 50)) / 2, point - theta)
        return np.asarray(step @ scores + (height - np.dot(step, np.dot(information, step)) / 2) / rows)

    return Objective(terms, rows, space.bounds, space.directions())


def scored(
    likelihood: Likelihood, start: Floats, robust: bool, most: float = math.inf
) -> tuple[Objective, Optimum, Bools]:
    """The surface, its top, and the wild rows, in at ``most`` so many runs."""
    space, positive = likelihood.space, likelihood.space.is_variance

    def deviations(theta: Floats) -> Floats:
        return np.where(positive, np.exp(np.where(positive, theta, 0) / 2), theta)

    def theta_of(values: Floats) -> Floats:
        theta = np.where(positive, 2 * np.log(np.where(positive, values, 1)), values)
        return np.asarray(np.select([values <= low, values >= high], [*space.bounds.T], theta))

    def run(values: dict[str, float]) -> Any:
        return likelihood.logs(theta_of(np.array([*values.values()])), _GATE if robust else None)

    def read(values: Floats, logs: Any) -> Outcome:
        blocks = {(i, name): own for i, log in enumerate(logs) for name, own in of_log(log, log.dof > 0)}
        return Outcome(values, logs, blocks, robust)

    low, high = map(deviations, space.bounds.T)
    settings = Settings(tuple(space.names), deviations(start), low, high, positive, positive)
    runner = Runner(run, read, settings, lambda: None, most, math.inf, 1)
    climb, wild = climbed(Climb(runner.first()), settings, runner), np.zeros(len(likelihood.z), bool)
    for (i, name), block in climb.best.blocks.items():
        part = likelihood.parts[i]
        own = (likelihood.sensor[part] == space.start._index(name)) & (climb.best.given[i].dof > 0)
        wild[part][own] = ~climb.best.counted(block)
    theta = theta_of(climb.best.values)
    top = Optimum(theta, climb.best.log_likelihood, climb.converged)
    return _surface(likelihood, climb, theta), top, wild
