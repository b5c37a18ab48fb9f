"""The curvature of a log-likelihood at its top, on surfaces that may be rough, or flat along some line."""

from __future__ import annotations

import itertools

import numpy as np

from gating._base.arguments import Floats, Ints
from gating.fitting.objective import Objective, Optimum
from gating.fitting.optimiser import MANY

_NONE = 1e-6
"""The curvature that stands for none: a standard error of 1,000."""
_SLIGHT = 0.04
"""A standard error of 5."""
_DEPENDENT = 1e-7
"""An eigenvalue of the scores' correlations, below which some parameters stand in for each other exactly."""
_COARSE = 0.15
"""A step that spans the ripples of a rough surface."""
_ROWS_EACH = 20
"""With so many rows for each of many parameters, the correlations of the scores stand in for the mixed differences,
which take two passes for each pair."""


def _differences(objective: Objective, optimum: Optimum, free: Ints, step: float) -> tuple[Floats, Floats]:
    """Minus the Hessian, and each row's score as (parameters, rows)."""
    theta, twice = optimum.theta, 2 * optimum.log_likelihood
    steps = step * np.eye(len(theta))[free]
    bend, scores = np.zeros(len(free)), np.zeros((len(free), objective.rows))
    with np.errstate(invalid="ignore"):
        for i, own in enumerate(steps):
            up, down = objective.terms(theta + own).copy(), objective.terms(theta - own)
            bend[i], scores[i] = twice - up.sum() - down.sum(), (up - down) / (2 * step)
        curvature = np.diag(bend)
        if len(free) > MANY and objective.rows >= _ROWS_EACH * len(free):
            shaped = scores * np.sqrt(bend.clip(0) / np.maximum((scores**2).sum(axis=1), 1e-300))[:, None]
            curvature = np.where(np.eye(len(free)), curvature, shaped @ shaped.T)
        else:
            for i, j in itertools.combinations(range(len(free)), 2):
                both = twice - objective(theta + steps[i] + steps[j]) - objective(theta - steps[i] - steps[j])
                curvature[i, j] = curvature[j, i] = (both - bend[i] - bend[j]) / 2
    return np.nan_to_num(curvature / step**2, posinf=0, neginf=0), np.nan_to_num(scores, posinf=0, neginf=0)


def _flat_lines(scatter: Floats) -> Floats:
    """Orthonormal columns along which no row's likelihood changes."""
    scale = np.sqrt(np.maximum(scatter.diagonal(), _NONE))
    values, vectors = np.linalg.eigh(scatter / np.outer(scale, scale))
    return np.asarray(np.linalg.qr(vectors[:, values < _DEPENDENT] / scale[:, None])[0])


def covariance_at(objective: Objective, optimum: Optimum, free: Ints) -> tuple[Floats, Floats]:
    """The inverse of the curvature over the free parameters, and the rows' scores.

    Where differences show no peak, the scatter of the scores is used. It estimates the same information, and
    is small only where the rows really do not depend on θ.
    """
    if not len(free):
        return np.zeros((0, 0)), np.zeros((0, objective.rows))
    curvature, scores = _differences(objective, optimum, free, max(0.01, 4 * objective.step))
    flat = _flat_lines(scores @ scores.T)
    rest = np.linalg.svd(flat)[0][:, flat.shape[1] :] if flat.size else np.eye(len(free))
    if (np.linalg.eigvalsh(rest.T @ curvature @ rest) < -_SLIGHT).any():
        curvature, scores = _differences(objective, optimum, free, _COARSE)
    values, vectors = np.linalg.eigh(rest.T @ curvature @ rest)
    vectors, bad = rest @ vectors, values < _SLIGHT
    along = vectors[:, bad].T @ scores
    values[bad], turn = np.linalg.eigh(along @ along.T)
    vectors[:, bad] = vectors[:, bad] @ turn
    return vectors / np.maximum(values, _NONE) @ vectors.T + flat @ flat.T / _NONE, scores
