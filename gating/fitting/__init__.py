"""Fit a filter's parameters, say which were wrong, and look for a richer model."""

from gating.fitting.diagnosing.diagnosis import diagnose
from gating.fitting.improver import improve
from gating.fitting.tuner import tune

__all__ = ["diagnose", "improve", "tune"]
