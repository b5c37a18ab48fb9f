"""Fit Q and R to measurements, and say which of them was wrong."""

from gating.tuning.diagnosis import diagnose
from gating.tuning.tuner import tune

__all__ = ["diagnose", "tune"]
