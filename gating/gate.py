"""The gate: which measurements a filter believes, and what it does about the others."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from gating._base import chi2
from gating._base.arguments import Floats, assign, fraction, one_of, real, whole
from gating.errors import GatingError

NEAR_MISS_TAIL = 1e-6
"""A rejected value with a smaller tail probability than this is a gross outlier, not a near miss."""

USUAL_GATE, RECOVERY = 0.99, 3
"""The gate that is advised against outliers, and its ``recover_after``."""

OnReject = Literal["inflate", "coast"]


@dataclass(frozen=True)
class Gate:
    """A χ² test of each measurement's NIS, at the degrees of freedom of what was measured.

    Parameters
    ----------
    probability : float
        The share of good measurements that pass, such as 0.99.
    on_reject : {"inflate", "coast"}
        A near miss is evidence that the state is further off than P says. ``"inflate"`` widens P
        by the matching amount, which keeps the filter honest and prevents most lock-outs; gross
        outliers change nothing. ``"coast"`` ignores every rejected measurement.
    recover_after : int, optional
        After this many rejections in a row from one sensor, scale P up until the last of them
        fits, and use it. This ends the lock-out that follows a real jump. At least 2.
    """

    probability: float | None
    on_reject: OnReject = "inflate"
    _: KW_ONLY
    recover_after: int | None = None
    _nis: float | None = field(default=None, repr=False)
    _sigmas: float | None = field(default=None, repr=False)
    _margin: float = field(default=1.0, repr=False)
    """Its limits are this many times as high, since the S that it was set for has been divided by that."""

    def __post_init__(self) -> None:
        one_of(self.on_reject, "on_reject", ("inflate", "coast"))
        if self.recover_after is not None:
            whole(self.recover_after, "recover_after", 2)
        if self._nis is None and self._sigmas is None:
            value = real(self.probability, "gate")
            if value >= 1:
                raise GatingError(
                    f"A gate is a probability below 1, such as 0.99, but got {value:g}. "
                    f"For a threshold on NIS use Gate.from_nis({value:g}); for no gate use None."
                )
            assign(self, probability=fraction(value, "gate"))

    @classmethod
    def from_nis(
        cls, threshold: float, on_reject: OnReject = "inflate", *, recover_after: int | None = None
    ) -> Gate:
        """Reject a measurement whose NIS exceeds ``threshold``, whatever its degrees of freedom."""
        return cls(None, on_reject, recover_after=recover_after, _nis=real(threshold, "threshold", above=0))

    @classmethod
    def per_axis(cls, sigmas: float, *, recover_after: int | None = None) -> Gate:
        """Reject a measurement when any component is more than ``sigmas`` standard deviations off.

        This is the box gate of PX4 and many embedded filters. Like them, it coasts.
        """
        return cls(None, "coast", recover_after=recover_after, _sigmas=real(sigmas, "sigmas", above=0))

    def threshold(self, dof: int) -> float:
        """Return the largest NIS that passes. For a per-axis gate, the limit on each ν²/σ²."""
        return float(self._limit(whole(dof, "dof")))

    def _limit(self, dof: Any) -> Any:
        if self.probability is not None:
            return self._margin * chi2.isf(1 - self.probability, dof)
        return self._margin * np.full(np.shape(dof), self._nis if self._sigmas is None else self._sigmas**2)

    def _rejection_rate(self, dof: Any, scale: float = 1.0) -> Any:
        """The chance of a rejection when the true S is ``scale`` times the filter's."""
        if self._sigmas is None:
            return chi2.sf(self._limit(dof) / scale, dof)
        return -np.expm1(dof * np.log1p(-math.erfc(self._sigmas / math.sqrt(2 * scale / self._margin))))

    def _inflation(self, dof: Any, detection: float = 1.0) -> Floats:
        """The c of P += c K S Kᵀ after a miss, when a target is detected with the given probability."""
        limit = self._limit(dof)
        outside = chi2.sf(limit, dof)
        missed = np.maximum(1 - detection + detection * outside, np.finfo(float).tiny)
        return np.asarray(detection * (chi2.sf(limit, np.add(dof, 2)) - outside) / missed)

    def __repr__(self) -> str:
        extra = "" if self.recover_after is None else f", recover_after={self.recover_after}"
        if self._sigmas is not None:
            return f"Gate.per_axis({self._sigmas:g}{extra})"
        start = f"Gate({self.probability}" if self._nis is None else f"Gate.from_nis({self._nis:g}"
        return f"{start}, on_reject={self.on_reject!r}{extra})"


def as_gate(gate: Gate | float | None, on_reject: OnReject = "inflate") -> Gate | None:
    """Read any ``gate=`` argument. ``on_reject`` applies to a bare probability."""
    return gate if gate is None or isinstance(gate, Gate) else Gate(gate, on_reject)
