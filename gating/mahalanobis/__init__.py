"""Mahalanobis statistics for a covariance that is estimated from data."""

from gating.mahalanobis.classes import classify
from gating.mahalanobis.estimators import fit, known
from gating.mahalanobis.geometry import by_direction, by_variable, clip, pairwise
from gating.mahalanobis.t2 import T2Chart, hotelling

__all__ = [
    "T2Chart",
    "by_direction",
    "by_variable",
    "classify",
    "clip",
    "fit",
    "hotelling",
    "known",
    "pairwise",
]
