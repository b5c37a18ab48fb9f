"""Find the pairs of a track and a measurement that are close enough to matter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gating import _covariance
from gating._validation import Bools, Floats, Ints
from gating.gate import Gate


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs, in order of track and then of measurement."""

    track: Ints
    measurement: Ints
    residual: Floats
    nis: Floats

    def __getitem__(self, index: Any) -> Candidates:
        return Candidates(self.track[index], self.measurement[index], self.residual[index], self.nis[index])

    def inside(self, gate: Gate | None, roots: Floats) -> Bools:
        """Which pairs pass the gate."""
        if gate is None:
            return np.ones(len(self.nis), bool)
        limit = gate.threshold(roots.shape[-1])
        if gate._sigmas is None:
            return self.nis <= limit
        return np.asarray((self.residual**2 <= limit * (roots**2).sum(axis=2)[self.track]).all(axis=1))


def reach(gate: Gate | None, roots: Floats) -> float:
    """A NIS that no pair inside the gate exceeds."""
    m = roots.shape[-1]
    if gate is None:
        return np.inf
    if gate._sigmas is None:
        return gate.threshold(m)
    scaled = roots / np.linalg.norm(roots, axis=2, keepdims=True)
    return float(m * gate.threshold(m) / np.linalg.svd(scaled, compute_uv=False).min(initial=1) ** 2)


def find(predicted: Floats, roots: Floats, z: Floats, limit: float, angles: tuple[int, ...]) -> Candidates:
    """Every pair whose NIS is at most ``limit``. ``roots`` are the Cholesky factors of S."""
    track, measurement = np.indices((len(predicted), len(z))).reshape(2, -1)
    residual = z[measurement] - predicted[track]
    for axis in angles:
        residual[:, axis] -= 2 * np.pi * np.round(residual[:, axis] / (2 * np.pi))
    white = _covariance.whiten(roots[track], residual)
    nis = np.einsum("ij,ij->i", white, white)
    return Candidates(track, measurement, residual, nis)[nis <= limit]
