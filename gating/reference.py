"""Truth for some of the states, at its own times, and a filter's errors against it."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gating._base import covariance, time
from gating._base.arguments import Bools, Floats, assign, floats, frozen, rows
from gating._base.printing import Printable, counted, listed, plain
from gating._base.rotations import attitudes, from_vectors
from gating._base.time import Times
from gating.errors import GatingError

_GAP = 5.0  # a step of more than this many usual steps is not bridged
_SPARSE = 10  # fewer rows than this are separate points, and not a path
_SAME = 1e-6  # times this close, in seconds, are one time: a float of seconds since 1970 is coarser than 1e-7


ANGLES = ("heading", "yaw")  # the states of `Estimates` that are angles


def _wrapped(angle: Floats) -> Floats:
    return np.asarray(angle - 2 * np.pi * np.round(angle / (2 * np.pi)))


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Reference(Printable):
    """Truth for some of the states, such as RTK, motion capture or a surveyed point. It goes wherever ``truth`` goes.

    It is interpolated to a run's times along straight lines, and angles go the short way round. It says nothing
    outside its span, or in a gap of more than five times its median step. Fewer than ten rows are separate
    points, each of which counts only for a row at its own time.

    Parameters
    ----------
    t : array_like of shape (K,)
        Seconds or datetimes, on the measurements' clock. Rows are sorted. Of rows with one time, the last holds.
    values : array_like of shape (K, k)
        A row with a NaN is left out. One row for several times is a point that stands still throughout them.
    states : sequence of str
        The model's name for each column.
    cov : array_like, optional
        The covariance of the reference's own errors: a variance, k variances or a matrix, or (K, k) variances
        or (K, k, k) matrices by row.
    attitude : scipy.spatial.transform.Rotation, optional
        From the body to the world, for each row. It is compared with that of `Estimates`.
    """

    t: Times
    values: Floats
    states: tuple[str, ...]
    cov: Floats | None
    _seconds: Floats
    """Since the first row."""
    _bridged: Bools
    """Whether each row is joined to the next."""
    attitude: Any = None
    _reach: float = math.inf
    """It says nothing at more than these seconds from its nearest row."""
    _asked: tuple[str, ...] = ()
    """The alignment that it is to get."""
    _match: Any = None
    """What was found, once it has been matched to a run."""

    def __init__(
        self,
        t: Any,
        values: ArrayLike,
        states: Sequence[str] = ("x", "y"),
        *,
        cov: ArrayLike | None = None,
        attitude: Any = None,
    ) -> None:
        names = tuple(states) if np.iterable(states) and not isinstance(states, str) else (states,)
        if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise GatingError(f'states must be different names, such as ("x", "y"), got {states!r}.')
        stamps, k = time.times(t, "t of Reference"), len(names)
        given = floats(values, "values of Reference", missing=True)
        given = rows(given, f"values of Reference, for the states {listed(names)},", k, missing=True)
        if still := len(given) == 1:
            given = np.broadcast_to(given, (len(stamps), k))
        if len(given) != len(stamps):
            raise GatingError(f"Reference has {len(stamps):,} times, but values has {len(given):,} rows.")
        known = np.flatnonzero(~np.isnan(given).any(axis=1))
        if not len(known):
            raise GatingError("Reference needs at least one row with a time and a value for every state.")
        order = known[np.argsort(stamps[known], kind="stable")]
        kept = order[np.r_[stamps[order][1:] != stamps[order][:-1], True]]
        own = None
        if cov is not None:
            own = covariance.expand_rows(cov, "cov of Reference", len(stamps), k)
            used = np.isin(np.arange(len(stamps)), kept)[:, None, None]
            covariance.root(np.where(used, own, np.eye(k)), "cov of Reference", singular=True)
            own = frozen(own[kept])
        seconds = time.elapsed(stamps[kept], stamps[kept[0]])
        steps = np.diff(seconds)
        bridged = steps <= _GAP * np.median(steps) if len(kept) >= _SPARSE else np.zeros(len(steps), bool)
        assign(self, t=frozen(stamps[kept]), values=frozen(given[kept]), states=names, cov=own)
        assign(self, _seconds=seconds, _bridged=np.r_[bridged | still, False])

        if attitude is not None:
            assign(self, attitude=attitudes(attitude, len(stamps), "attitude of Reference")[kept])

    def _with(self, **fields: Any) -> Reference:
        assign(new := copy.copy(self), **fields)
        return new

    def _without(self, rows: Bools) -> Reference:
        cov, attitude = (
            None if own is None else own[np.flatnonzero(~rows)] for own in (self.cov, self.attitude)
        )
        return Reference(self.t[~rows], self.values[~rows], self.states, cov=cov, attitude=attitude)

    def _of(self, names: Sequence[str]) -> Reference:
        """With only those of its states, if it has any of them."""
        if len(kept := [i for i, own in enumerate(self.states) if own in names]) in (0, len(self.states)):
            return self
        cov = None if self.cov is None else self.cov[:, kept][:, :, kept]
        return self._with(states=tuple(self.states[i] for i in kept), values=self.values[:, kept], cov=cov)

    def __len__(self) -> int:
        return len(self.t)

    def __str__(self) -> str:
        gaps = int((~self._bridged[:-1]).sum())
        return (
            f"Reference: {counted(len(self), 'row')} of {plain(', '.join(self.states))}, {_span(self.t)}"
            + (f", with {counted(gaps, 'gap')}" if gaps else "")
        )

    def _axes(self, names: Sequence[str]) -> list[int]:
        """Where each of its states stands among a model's."""
        if unknown := [name for name in self.states if name not in names]:
            raise GatingError(
                f"The reference has the state {unknown[0]!r}, but the model's are {plain(listed(names, 20))}. "
                "Name the reference's columns with states=."
            )
        return [list(names).index(name) for name in self.states]

    def _since_start(self, t: Times) -> Floats:
        if time.is_date(t := np.asarray(t)) != time.is_date(self.t):
            kinds = ("datetimes", "numbers") if time.is_date(self.t) else ("numbers", "datetimes")
            raise GatingError(
                f"The reference's times are {kinds[0]}, {_span(self.t)}, but the run's are {kinds[1]}, {_span(t)}. "
                "Use one kind for both."
            )
        return time.elapsed(t, self.t[0])

    def _around(self, s: Floats) -> tuple[Any, Any, Floats, Bools]:
        """For seconds since its start: the rows before and after, the weight of the second, and where it holds."""
        left = np.maximum(np.searchsorted(self._seconds, s + _SAME, side="right") - 1, 0)
        since = s - self._seconds[left]
        between = self._bridged[left] & (since > 0)
        right = left + between
        step = self._seconds[right] - self._seconds[left]
        w, near = (
            np.divide(since, step, out=np.zeros(len(s)), where=between),
            np.minimum(since, step - since) <= self._reach,
        )
        return left, right, w, (between & near) | (abs(since) <= _SAME)

    def _at(self, t: Times, angles: Sequence[int] = ()) -> tuple[Floats, Floats | None]:
        """The values (N, k), NaN where it says nothing, and their covariances. ``angles`` index its own states."""
        left, right, w, known = self._around(self._since_start(t))
        change = self.values[right] - self.values[left]
        change[:, list(angles)] = _wrapped(change[:, list(angles)])
        values = self.values[left] + w[:, None] * change
        values[~known] = np.nan
        if self.cov is None:
            return values, None
        return values, self.cov[left] + w[:, None, None] * (self.cov[right] - self.cov[left])

    def _attitude_at(self, t: Times) -> Any:
        """Along the shortest turn between its rows."""
        left, right, w, _ = self._around(self._since_start(t))
        if not w.any():
            return self.attitude[left]
        turns = (self.attitude[:-1].inv() * self.attitude[1:]).as_rotvec()[np.minimum(left, len(self) - 2)]
        return self.attitude[left] * from_vectors(turns * (w * (right > left))[:, None])


def _span(t: Times) -> str:
    first, last = time.stamp(t.min()), time.stamp(t.max())
    return f"at {first}" if len(t) == 1 else f"from {first} to {last}"


class Errors(NamedTuple):
    """Estimate less truth, by row."""

    error: Floats
    """(N, k). A row is all NaN where there is no truth, or the state is not determined yet."""
    cov: Floats
    """(N, k, k): P's block plus the reference's own covariance. The identity where the error is NaN."""
    states: tuple[str, ...]

    @property
    def known(self) -> Bools:
        """The rows that have an error."""
        return np.asarray(~np.isnan(self.error[:, 0]))


def errors_against(truth: Any, t: Times, x: Floats, P: Floats, model: Any) -> Errors:
    """The errors of estimates against a `Reference`, or against an array with a true state for each row.

    The array may leave out the states of the sensors' wander. ``model`` names the states and says which are
    angles; it may be None with an array.
    """
    n, own = x.shape[1], None
    names = getattr(model, "state_names", tuple(map(str, range(n))))
    angles = (
        model.motion._angles()
        if hasattr(model, "_wanders")
        else [i for i, own in enumerate(names) if own in ANGLES]
    )
    if isinstance(truth, Reference):
        axes = truth._axes(names)
        true, own = truth._at(t, [i for i, axis in enumerate(axes) if axis in angles])
        if np.isnan(true).all():
            raise GatingError(
                f"The reference covers no row of the run. It has {counted(len(truth), 'row')} {_span(truth.t)}, "
                f'and the run goes {_span(t)}. Put both on one clock, or give align="clock" (--align clock). '
                "Gaps in a reference are not bridged, and "
                f"with fewer than {_SPARSE} rows it counts only at its own times."
            )
    else:
        true = floats(truth, "truth", missing=True)
        moving = n - len(model._wanders()) if hasattr(model, "_wanders") else n
        true = rows(true, "truth", moving if true.size == len(x) * moving else n, missing=True)
        if len(true) != len(x):
            raise GatingError(
                f"truth has {len(true):,} rows for a run of {len(x):,}. Give one state for each row."
            )
        axes = list(range(true.shape[1]))
    error, cov = x[:, axes] - true, P[:, axes][:, :, axes]
    cov = cov if own is None else cov + own
    unknown = np.asarray(~(np.isfinite(cov).all(axis=(1, 2)) & np.isfinite(error).all(axis=1)))
    if len(t) == len(x):  # each time counts once, after its last update
        unknown[:-1] |= t[1:] == t[:-1]
    error[unknown], cov[unknown] = np.nan, np.eye(len(axes))
    turning = [i for i, axis in enumerate(axes) if axis in angles]
    error[:, turning] = _wrapped(error[:, turning])
    return Errors(error, cov, tuple(names[axis] for axis in axes))
