"""The log itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gating._base import covariance, time
from gating._base.arguments import ABSURD, Bools, Floats, Ints, floats, frozen, rows
from gating._base.printing import counted, table
from gating._base.results import Plottable
from gating._base.time import Times
from gating.errors import GatingError
from gating.gate import Gate, as_gate
from gating.innovations.clutter import chosen
from gating.innovations.source import Source
from gating.innovations.wording import nis_text

if TYPE_CHECKING:
    import pandas as pd

_SHORTEST = 10
"""Fewer rows than this at the end are an ordinary gap."""
LONGER = 2
"""A silence is over this many times the longest gap that did end. Of n gaps with one exponential law, the
next is so with a chance of 2 / ((n + 1)(n + 2))."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Innovations(Plottable):
    """One row for each measurement, whether it was accepted, rejected or missing.

    Build one with `from_arrays` or `from_nis`, or take it from a filter's ``.innovations``.
    ``log["gps"]`` is one sensor's part.

    Attributes
    ----------
    t : ndarray
        Seconds or datetimes.
    nis : ndarray
        NaN where nothing was scored, or where a rejected value was not kept.
    dof : ndarray of int
        How many components were scored: 0 for a missing row, and for one that started the filter.
    accepted : ndarray of bool
        Whether the row was scored and passed the gate.
    residual, S : ndarray or None
        Measured minus predicted, (N, m), and its covariance, (N, m, m). NaN where not measured.
    track : ndarray of int or None
        The track of each row, in a tracker's log.
    """

    t: Times
    nis: Floats
    dof: Ints
    accepted: Bools
    residual: Floats | None = None
    S: Floats | None = None
    track: Ints | None = None
    _codes: Ints
    _sources: tuple[Source, ...]
    _lines: Ints | None = None
    _measured: Floats | None = None

    def __post_init__(self) -> None:
        for column in self._columns().values():
            frozen(column)

    def _columns(self) -> dict[str, Any]:
        names = ("t", "nis", "dof", "accepted", "residual", "S", "track", "_codes", "_lines", "_measured")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _take(self, index: Any) -> Innovations:
        return replace(self, **{name: column[index] for name, column in self._columns().items()})

    @property
    def _margin(self) -> float:
        return self._sources[0].margin

    def _with_margin(self, margin: float) -> Innovations:
        return replace(self, _sources=tuple(replace(own, margin=margin) for own in self._sources))

    def _at_scatter(self) -> Innovations:
        """The log with its margin divided out of S. Its gate is then as much wider."""
        if (margin := self._sources[0].margin) == 1:
            return self
        sources = []
        for code, own in enumerate(self._sources):
            gate = own.gate and replace(own.gate, _margin=margin)
            traceless = own.associated or _shows_no_rejection(gate, self.dof[self._codes == code])
            sources.append(replace(own, margin=1.0, gate=gate, dropped=own.dropped and traceless))
        S = None if self.S is None else self.S / margin
        return replace(self, nis=self.nis * margin, S=S, _sources=tuple(sources))

    @classmethod
    def from_arrays(
        cls,
        residuals: ArrayLike,
        S: ArrayLike,
        *,
        t: Any = None,
        accepted: ArrayLike | None = None,
        gate: Gate | float | None = None,
        thinned: bool = False,
        track: ArrayLike | None = None,
        clutter_density: float | None = None,
    ) -> Innovations:
        """Build a log from any filter's residuals and their covariances.

        Parameters
        ----------
        residuals : array_like, shape (N, m)
            Measured minus predicted. NaN marks a missing component.
        S : array_like
            (N, m, m) matrices, (N, m) variances if only the diagonal was logged, or one for all rows.
        t : array_like, optional
            Seconds or datetimes. By default, the row number.
        accepted : array_like of bool, optional
            By default, whatever passes ``gate``. A rejected row may be NaN.
        gate : Gate or float, optional
            The gate that the filter used. A bare probability means a gate that coasts.
        thinned : bool
            Whether only some of the filter's updates were logged.
        track : array_like, optional
            For a tracker's log, the label of each row's track.
        clutter_density : float, optional
            For a tracker's log, the false detections a scan in each unit of the measurement's volume.
        """
        residual = rows(residuals, "residuals", missing=True).clip(-ABSURD, ABSURD)
        count, m = residual.shape
        cov = np.array(covariance.expand_rows(S, "S", count, m))  # in its own layout, which is the quickest
        full = m == 1 or np.shape(S) in ((count, m, m), (m, m))
        dof = m - np.einsum("ni->n", np.isnan(residual), dtype=np.int64)
        white = covariance.whiten_rows(residual, cov, "S").clip(-ABSURD, ABSURD)
        values = np.where(dof > 0, np.einsum("ni->n", np.fmax(white**2, 0)), np.nan)
        names = tuple(map(str, range(m)))
        source = Source(
            "sensor", names, as_gate(gate, "coast"), "full" if full else "diagonal", thinned=thinned
        )
        log = _assemble(source, values, np.where(dof > 0, dof, m), t, accepted, residual, cov)
        if track is not None:
            if np.shape(track) != (count,):
                raise GatingError(f"track must be {count:,} labels, but has shape {np.shape(track)}.")
            log = replace(log, track=np.unique(np.asarray(track), return_inverse=True)[1])
        return log if track is None and clutter_density is None else chosen(log, clutter_density)

    @classmethod
    def from_nis(
        cls,
        values: ArrayLike,
        dof: ArrayLike,
        *,
        t: Any = None,
        accepted: ArrayLike | None = None,
        gate: Gate | float | None = None,
        thinned: bool = False,
    ) -> Innovations:
        """Build a log from bare NIS values. ``dof`` is one number, or one for each row.

        The other arguments are as in `from_arrays`.
        """
        given = np.atleast_1d(floats(values, "values", missing=True))
        nis = np.minimum(rows(given, "values", 1, missing=True)[:, 0], ABSURD)
        if (nis < 0).any():
            row = np.argmax(nis < 0)
            raise GatingError(f"NIS cannot be negative, but values has {nis[row]:g} in row {row}.")
        degrees = floats(dof, "dof")
        if degrees.shape not in ((), nis.shape):
            raise GatingError(f"dof must be one number or {len(nis):,}, but has shape {degrees.shape}.")
        if ((degrees % 1 != 0) | (degrees < ~np.isnan(nis)) | (degrees > 1e6)).any():
            raise GatingError("dof must be the number of components measured: a whole number, 1 or more.")
        source = Source("sensor", (), as_gate(gate, "coast"), "absent", thinned=thinned)
        return _assemble(source, nis, np.broadcast_to(degrees, nis.shape).astype(np.int64), t, accepted)

    @cached_property
    def sensor(self) -> NDArray[np.str_]:
        """The sensor's name in each row."""
        return frozen(np.array(self.sensors)[self._codes])

    @property
    def sensors(self) -> tuple[str, ...]:
        """The names of the sensors."""
        return tuple(source.name for source in self._sources)

    @property
    def rejected(self) -> Bools:
        """Whether the gate turned the row away. A missing row is neither accepted nor rejected."""
        return (self.dof > 0) & ~self.accepted

    def __len__(self) -> int:
        return len(self.nis)

    def __getitem__(self, sensor: str) -> Innovations:
        if not isinstance(sensor, str) or sensor not in self.sensors:
            raise GatingError(
                f"The log has no sensor {sensor!r}. It has {', '.join(map(repr, self.sensors))}."
            )
        if len(self._sources) == 1:
            return self
        code = self.sensors.index(sensor)
        part, source = self._take(self._codes == code), self._sources[code]
        m = len(source.components)
        return replace(
            part,
            residual=None if part.residual is None or not m else part.residual[:, :m],
            S=None if part.S is None or not m else part.S[:, :m, :m],
            _measured=None if part._measured is None else part._measured[:, :m],
            _codes=np.zeros(len(part), np.int64),
            _sources=(source,),
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a table with ``t``, ``sensor``, ``nis``, ``dof``, ``accepted``, ``residual_i``, ``S_i_j``."""
        import pandas as pd

        columns: dict[str, Any] = {
            "t": self.t,
            "sensor": self.sensor,
            "track": self.track,
            "line": self._lines,
        }
        columns |= {"nis": self.nis, "dof": self.dof, "accepted": self.accepted}
        if self.residual is not None and self.S is not None:
            m = self.residual.shape[1]
            columns |= {f"residual_{i}": self.residual[:, i] for i in range(m)}
            columns |= {f"S_{i}_{j}": self.S[:, i, j] for i in range(m) for j in range(i, m)}
        return pd.DataFrame({name: column for name, column in columns.items() if column is not None})

    def __str__(self) -> str:
        def summary(name: str) -> tuple[object, ...]:
            part = self[name]
            values = part.nis[part.accepted]
            counts = (len(values), part.rejected.sum(), (part.dof == 0).sum())
            return (
                name,
                *(f"{count:,}" for count in counts),
                nis_text(values.mean(), len(values)) if len(values) else "-",
            )

        header = ("sensor", "accepted", "rejected", "unscored", "mean accepted NIS")
        return f"Innovations: {counted(len(self), 'row')}\n{table(header, map(summary, self.sensors))}"


def pooled(logs: Sequence[Innovations]) -> Innovations:
    """One log from independent runs of the same filter. Each run's rows become tracks of their own."""
    first = logs[0]
    if any(
        [(s.name, s.components, s.gate, s.margin) for s in log._sources]
        != [(s.name, s.components, s.gate, s.margin) for s in first._sources]
        for log in logs
    ):
        raise GatingError("Runs can be pooled only if they have the same sensors, gate and margin.")
    if len(logs) == 1:
        return first
    names = set.intersection(*(set(log._columns()) for log in logs))
    columns = {name: np.concatenate([getattr(log, name) for log in logs]) for name in names}
    tracks = [np.zeros(len(log), np.int64) if log.track is None else log.track for log in logs]
    offsets = np.cumsum([0, *(track.max(initial=-1) + 1 for track in tracks)])
    columns["track"] = np.concatenate(
        [track + offset for track, offset in zip(tracks, offsets, strict=False)]
    )
    sources = tuple(
        replace(
            source,
            crowding=float(np.mean([log._sources[i].crowding for log in logs])),
            signs=tuple(own for log in logs for own in log._sources[i].signs),
            doubts=tuple(own for log in logs for own in log._sources[i].doubts),
            runs=sum(log._sources[i].runs for log in logs),
            aid=None,
            flight=None,
        )
        for i, source in enumerate(first._sources)
    )
    return Innovations(**columns, _sources=sources)


def silent_tails(known: Bools, runs: Ints | None = None) -> Bools:
    """The rows after each run's last known value, where they are too many for one of the log's gaps."""
    silent = np.zeros(len(known), bool)
    if known.all() or not known.any():
        return silent
    labels = np.zeros(len(known), np.int64) if runs is None else runs
    order = np.argsort(labels, kind="stable")
    tails, longest = [], 0
    for run in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        heard = np.flatnonzero(known[run])
        longest = max(longest, int(np.diff(heard).max(initial=1)) - 1)
        tails.append(run[heard.max(initial=-1) + 1 :])
    for tail in tails:
        silent[tail] = len(tail) >= _SHORTEST and len(tail) > LONGER * longest
    return silent


def _shows_no_rejection(gate: Gate | None, dof: Ints) -> bool:
    """Whether rows that all passed are too many for this gate to have rejected none."""
    return gate is not None and bool(np.exp(-gate._rejection_rate(dof[dof > 0]).sum()) < 0.01)


def _assemble(
    source: Source,
    nis: Floats,
    dof: Ints,
    t: Any,
    accepted: ArrayLike | None,
    residual: Floats | None = None,
    S: Floats | None = None,
) -> Innovations:
    """Work out what became of each row of someone else's filter."""
    count, gate, known = len(nis), source.gate, ~np.isnan(nis)
    if accepted is not None:
        flags = np.asarray(accepted)
        if flags.shape != (count,) or not np.isin(flags, (0, 1)).all():
            raise GatingError(f"accepted must be {count:,} values, each True or False.")
        passed = flags.astype(bool)
        dof = np.where(known | ~passed, dof, 0)
        passed &= known
    else:
        dof = np.where(known, dof, 0)
        passed = known if gate is None else known & _inside(gate, nis, dof, residual, S)
    if accepted is None and not ((dof > 0) & ~passed).any():
        source = replace(source, dropped=_shows_no_rejection(gate, dof))
    return Innovations(
        t=np.arange(count, dtype=float) if t is None else time.times(t, count=count),
        nis=nis,
        dof=dof,
        accepted=passed,
        residual=residual,
        S=S,
        _codes=np.zeros(count, np.int64),
        _sources=(source,),
    )


def _inside(gate: Gate, nis: Floats, dof: Ints, residual: Floats | None, S: Floats | None) -> Bools:
    if gate._sigmas is None or dof.max(initial=1) == 1:
        return np.asarray(nis <= gate._limit(np.maximum(dof, 1)))
    if residual is None or S is None:
        raise GatingError("NIS alone does not show what a per-axis gate rejected. Give accepted= as well.")
    return np.asarray(~(residual**2 > gate._sigmas**2 * np.diagonal(S, axis1=1, axis2=2)).any(axis=1))
