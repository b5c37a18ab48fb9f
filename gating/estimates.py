"""Any filter's output: its states, and how sure it is of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gating._base import covariance, time
from gating._base.arguments import Floats, assign, floats, frozen, rows
from gating._base.printing import counted, listed, plain
from gating._base.results import Plottable
from gating._base.rotations import attitudes
from gating._base.time import Times
from gating.errors import GatingError


def _covariances(given: ArrayLike | None, name: str, known: Any, size: int) -> Floats | None:
    if given is None:
        return None
    cov = np.array(covariance.expand_rows(given, name, len(known), size))
    cov[~known] = np.eye(size)
    covariance.root(cov, name)
    return cov


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Estimates(Plottable):
    """What any filter or estimator gave. It goes wherever a run goes with ``truth=``.

    Parameters
    ----------
    t : array_like of shape (N,)
        Seconds or datetimes. Rows are sorted. Of rows with one time, the last counts.
    x : array_like of shape (N, n)
        A row with a NaN is not compared.
    P : array_like, optional
        (N, n, n) covariances, (N, n) variances, or one for all rows. Without it, only the errors can be given.
    states : sequence of str
        The name of each column. ``x``, ``y`` and ``z`` are the position, and ``heading`` and ``yaw`` are angles.
    attitude : scipy.spatial.transform.Rotation, optional
        From the body to the world.
    attitude_cov : array_like, optional
        Of the attitude's error, as a rotation vector in the body frame, in rad².
    """

    t: Times
    x: Floats
    P: Floats | None
    states: tuple[str, ...]
    attitude: Any
    attitude_cov: Floats | None
    _notes: tuple[str, ...]

    def __init__(
        self,
        t: Any,
        x: ArrayLike,
        P: ArrayLike | None = None,
        *,
        states: Sequence[str] = ("x", "y"),
        attitude: Any = None,
        attitude_cov: ArrayLike | None = None,
    ) -> None:
        names = (states,) if isinstance(states, str) else tuple(states)
        if not names or len({own for own in names if isinstance(own, str)}) < len(names):
            raise GatingError(f'states must be different names, such as ("x", "y"), got {states!r}.')
        what = f"x of Estimates, for the states {listed(names)},"
        values = rows(floats(x, "x of Estimates", missing=True), what, len(names), missing=True)
        stamps, known = time.times(t, "t of Estimates", count=len(values)), ~np.isnan(values).any(axis=1)
        if not known.any():
            raise GatingError("Estimates needs at least one row with a value for every state.")
        if attitude is None and attitude_cov is not None:
            raise GatingError("attitude_cov needs attitude.")
        order: Any = slice(None) if (stamps[1:] >= stamps[:-1]).all() else np.argsort(stamps, kind="stable")
        arrays = {
            "t": stamps,
            "x": values,
            "P": _covariances(P, "P of Estimates", known, len(names)),
            "attitude_cov": _covariances(attitude_cov, "attitude_cov", known, 3),
        }
        assign(
            self,
            **{name: None if own is None else frozen(np.array(own[order])) for name, own in arrays.items()},
        )
        turned = None if attitude is None else attitudes(attitude, len(values), "attitude")[order]
        assign(self, states=names, attitude=turned, _notes=())

    @property
    def state_names(self) -> tuple[str, ...]:
        """The same as ``states``, under the name that a `Model` has for them."""
        return self.states

    def __len__(self) -> int:
        return len(self.t)

    def __str__(self) -> str:
        held = plain(", ".join(self.states)) + " and attitude" * (self.attitude is not None)
        span = f"from {time.stamp(self.t[0])} to {time.stamp(self.t[-1])}"
        return f"Estimates: {counted(len(self), 'row')} of {held}, {span}, with{'out' * (self.P is None)} covariances"


def are_estimates(subject: Any) -> bool:
    runs = subject if isinstance(subject, list | tuple) else [subject]
    return bool(runs) and all(isinstance(own, Estimates) for own in runs)
