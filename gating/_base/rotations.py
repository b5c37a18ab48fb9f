"""Attitudes, as scipy's `Rotation`. scipy is loaded on first use."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating.errors import GatingError


def attitudes(given: Any, count: int, name: str) -> Any:
    """One for each of so many rows. A single one serves them all."""
    from scipy.spatial.transform import Rotation

    if not isinstance(given, Rotation):
        raise GatingError(
            f"{name} must be a scipy Rotation, from the body to the world, got {type(given).__name__}."
        )
    if given.single:
        return Rotation.from_quat(np.tile(given.as_quat(), (count, 1)))
    if len(given) != count:
        raise GatingError(f"{name} has {len(given):,} rotations, for {count:,} times.")
    return given


def from_vectors(vectors: Any) -> Any:
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec(vectors)


def from_matrix(matrix: Any) -> Any:
    """A 2×2 matrix turns about z."""
    from scipy.spatial.transform import Rotation

    whole = np.eye(3)
    whole[: len(matrix), : len(matrix)] = matrix
    return Rotation.from_matrix(whole)
