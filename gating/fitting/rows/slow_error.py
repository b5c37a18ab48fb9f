"""How far a sensor's slow error moves a filter's estimates, in units of the filter's own covariance.

Slow error is a Gauss-Markov process. Its spectrum is that of a cosine whose frequency has a Cauchy law, so each
draw adds one cosine to each component, at any times. The filter is run again, and δ is the change in its estimates.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gating._base import time
from gating._base.arguments import Floats, Ints
from gating.diagnostics.nees import position_of
from gating.filtering.problem import Problem
from gating.filtering.timeline import Timeline
from gating.fitting import runs
from gating.fitting.objectives.reference import nees_and_log_det
from gating.models.model import Model

_TAU, _FEWEST_STEPS = 30.0, 10
"""The error lasts this many seconds or, in a sparse log, this many steps."""
_DRAWS = 6
"""Each is run twice, a quarter of a period apart, so that the result does not depend on its phase."""
_SMALL = 1e-3
"""The error is scaled down by this, and δ up again, so that a nonlinear filter answers linearly."""
_MOST_ROWS = 20_000
_ROWS_A_PLACE = 3
"""A sensor with fewer rows than this at each of its places is moving, and carries one error with it."""


def _places(line: Timeline, rows: Ints) -> Ints:
    """Which anchor or landmark each row is of, counted in the order in which they first appear."""
    if not len(line.args):
        return np.zeros(len(rows), np.int64)
    _, first, label = np.unique(np.nan_to_num(line.args[rows]), True, True, axis=0)
    return np.asarray(first.argsort().argsort()[label] * (len(first) * _ROWS_A_PLACE <= len(rows)))


def _errors(problem: Problem, ratios: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
    """Draws of every row's slow error, as (draws, rows, components)."""
    line, model, paces = problem.timeline, problem.model, runs.paces([problem])
    errors, t = np.zeros((2 * _DRAWS, *line.z.shape)), time.elapsed(line.t, line.t[0])
    quantiles = np.tan(np.pi / 2 * (np.arange(_DRAWS) + 0.5) / _DRAWS)
    for name in sorted(ratios.keys() & paces.keys()):
        sensor, rows = model.sensors[name], np.flatnonzero(line.sensor == model._index(name))
        m, place = len(sensor.cov), _places(line, rows)
        R = np.tile(sensor.cov.diagonal(), (len(rows), 1))
        if len(line.noise):
            own = (line.noise[rows, :m] ** 2).sum(axis=2) * sensor.row_scale
            R = np.where(np.isnan(own), R, own)
        shape, tau = (_DRAWS, place.max() + 1, m), max(_TAU, _FEWEST_STEPS * paces[name].step)
        omega = rng.permuted(np.broadcast_to(quantiles[:, None, None] / tau, shape), axis=0)
        phase = omega[:, place] * t[rows, None] + rng.uniform(0, 2 * np.pi, shape)[:, place]
        errors[:, rows, :m] = np.sqrt(2 * ratios[name] * R) * np.r_[np.cos(phase), np.sin(phase)]
    return errors


def _squares(problem: Problem, ratios: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
    """δᵀP⁻¹δ / d after each time's last row, averaged over the draws. It is of the position, if there is one."""
    model, line, engine = problem.model, problem.timeline, problem.engine(sized=False)
    states = position_of(model.state_names) or list(range(model.motion._size))
    last = np.r_[line.t[1:] != line.t[:-1], True]

    def estimates(z: Floats) -> tuple[Floats, Floats]:
        moved, out = replace(problem, timeline=replace(line, z=z)), problem.output(states=True)
        out.x[:], out.P[:] = np.nan, np.nan
        moved.attempt(engine, moved.start(engine), out)
        return out.x[last][:, states], out.P[last][:, states][:, :, states]

    x, P = estimates(line.z)
    deltas = ((estimates(line.z + _SMALL * own)[0] - x) / _SMALL for own in _errors(problem, ratios, rng))
    return np.asarray(np.mean([nees_and_log_det(delta, P)[0] for delta in deltas], axis=0) / len(states))


def unclaimed_variance(problems: Sequence[Problem], model: Model, ratios: Mapping[str, Floats]) -> float:
    """The median of δᵀP⁻¹δ / d, when each component's slow variance is ``ratios`` times its R."""
    rng, most = np.random.default_rng(0), max(_MOST_ROWS // len(problems), 100)
    logs = (replace(runs.under(runs.head(own, most), model), gate=None) for own in problems)
    squares = np.concatenate([_squares(own, ratios, rng) for own in logs])
    return float(np.median(known)) if len(known := squares[np.isfinite(squares)]) else 0.0
