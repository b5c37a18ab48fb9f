"""Which of filterpy's classes hold a residual and its covariance after an update."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gating.errors import GatingError

LINEAR, EXTENDED, UNSCENTED = "KalmanFilter", "ExtendedKalmanFilter", "UnscentedKalmanFilter"
_REFUSED = {
    "InformationFilter": "its S is not the innovation covariance",
    "SquareRootKalmanFilter": "its S is not the innovation covariance in every release",
    "IMMEstimator": "it has no residual and no S of its own",
}


def kind_of(kf: Any) -> str:
    """The supported class that ``kf`` is, or derives from."""
    names = [base.__name__ for base in type(kf).__mro__ if base.__module__.startswith("filterpy.")]
    kind = next((name for name in names if name in (LINEAR, EXTENDED, UNSCENTED)), None)
    if kind is None:
        reason = next((f": {_REFUSED[name]}" for name in names if name in _REFUSED), "")
        raise GatingError(
            f"{type(kf).__name__} is not supported{reason}. Give filterpy's {LINEAR}, {EXTENDED} or "
            f"{UNSCENTED}, or collect residuals and S for Innovations.from_arrays."
        )
    if kind == UNSCENTED and sys.modules["filterpy"].__version__.startswith(("0.", "1.")):
        raise GatingError(f"The {UNSCENTED} of filterpy 1.x leaves Q out of S. Upgrade to filterpy 2.")
    return kind


def scalar_trap(kf: Any, name: str, size: int) -> str | None:
    """A sentence, if Q or R is a bare number that filterpy will add to a whole matrix."""
    if size > 1 and np.size(getattr(kf, name)) == 1 and np.any(getattr(kf, name)):
        return (
            f"kf.{name} is a single number, which filterpy adds to every cell of a matrix and not just to the "
            f"diagonal. Set kf.{name} = value * np.eye({size})."
        )
    return None
