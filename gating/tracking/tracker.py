"""A global-nearest-neighbour tracker."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gating import _chi2, _time
from gating._display import Printable, counted
from gating._kernels import tracks as kernels
from gating._validation import Floats, Ints, frozen, one_of, real, rows, whole
from gating.association.assignment import Cost, choose, miss_cost, track_costs
from gating.association.candidates import Candidates, find, reach
from gating.errors import GatingError
from gating.gate import NEAR_MISS_TAIL, Gate, as_gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.models.engine import Engine
from gating.models.model import Model
from gating.tracking.birth import newborn
from gating.tracking.life import Life, Tracks
from gating.tracking.results import LogRows, Record, Scan, Tracking


class Tracker(Printable):
    """Follow many targets through scans of unlabelled detections.

    Each scan is gated and assigned, to confirmed tracks first. A detection that is left over starts
    a tentative track. IDs count from 0 in each tracker, in order of confirmation.

    Parameters
    ----------
    model : Model
    birth : Gaussian
        What is known of a new target's state. Its first detection replaces what that measures.
    gate : Gate or float or None
    confirm : (int, int)
        Confirm a track that has M detections in its first N scans.
    max_misses : int
        Delete a track at this many misses in a row.
    max_coast : float, optional
        For reports that come one at a time: delete a track after this many seconds without one.
        Scans are then not counted at all, since a report of one target says nothing of the others.
    confirm_within : float, optional
        The seconds that a track has to gather its M detections, in place of N scans.
    cost : {"likelihood", "nis"}
        As in `associate`.
    history : int, optional
        Keep only this many scans for `innovations` and `run`. By default all are kept.
    """

    def __init__(
        self,
        model: Model,
        *,
        birth: Gaussian,
        gate: Gate | float | None = 0.99,
        confirm: tuple[int, int] = (3, 5),
        max_misses: int = 5,
        max_coast: float | None = None,
        confirm_within: float | None = None,
        cost: Cost = "likelihood",
        history: int | None = None,
    ) -> None:
        self._engine = engine = Engine(model)
        engine.check_state(birth, "birth")
        one_of(cost, "cost", ("likelihood", "nis"))
        if np.shape(confirm) != (2,):
            raise GatingError(f"confirm must be a pair (M, N), such as (3, 5), got {confirm!r}.")
        hits = whole(confirm[0], "M of confirm")
        self._life = Life(
            hits,
            whole(confirm[1], "N of confirm", hits),
            whole(max_misses, "max_misses"),
            None if confirm_within is None else real(confirm_within, "confirm_within", above=0),
            None if max_coast is None else real(max_coast, "max_coast", above=0),
        )
        self._birth, self._cost, self._gate = birth, cost, as_gate(gate)
        if self._gate is not None and self._gate.recover_after is not None:
            raise GatingError(
                "A tracker starts a new track after a lock-out, so its gate takes no recover_after."
            )
        self._by_report = max_coast is not None
        self._tracks = Tracks.newborn(np.empty((0, engine.n)), np.empty((0, engine.n, engine.n)), 0.0, 0)
        self._history: deque[Record] = deque(maxlen=None if history is None else whole(history, "history", 0))
        self._first: Any = None
        self._last: Any = None
        self._scans = self._serials = self._ids = 0

    def step(self, t: Any, z: ArrayLike, sensor: str | None = None) -> Scan:
        """Take one scan, and return the confirmed tracks.

        Parameters
        ----------
        t : float or datetime
            Not earlier than the last scan.
        z : array_like, shape (D, m)
            The detections. It may be empty.
        sensor : str, optional
            Needed if the model has several.
        """
        index, when = self._engine.model._index(sensor), _time.times(t, "t", 1)[0]
        scan = np.array(rows(z, f"z of scan {self._scans}", self._engine.widths[index]), order="C")
        if self._last is not None and _time.elapsed(when, self._last) < 0:
            raise GatingError(
                f"Scan {self._scans} at {_time.stamp(when)} is earlier than the one before, at "
                f"{_time.stamp(self._last)}. Sort the scans by time."
            )
        now = 0.0 if self._first is None else float(_time.elapsed(when, self._first))
        before = self._tracks[~self._life.expired(self._tracks, now)]
        tracks = replace(before, x=before.x.copy(), L=before.L.copy(), t=np.full(len(before), now))
        expected, roots = self._project(tracks, now - before.t, index)
        hits, near_misses = self._associate(tracks, expected, roots, scan, index)
        self._correct(tracks, hits, near_misses, scan, index)
        log = self._log(tracks, hits, near_misses, roots)

        detection, nis = np.full(len(tracks), -1), np.full(len(tracks), np.nan)
        detection[hits.track], nis[hits.track] = hits.measurement, hits.nis
        hit = detection >= 0
        tracks.hits += hit
        tracks.scans += 1
        tracks.misses = np.where(hit, 0, tracks.misses + 1)
        tracks.last_hit[hit] = now
        owners = np.full(len(scan), -1)
        owners[hits.measurement] = tracks.serial[hits.track]
        if (spare := np.flatnonzero(owners < 0)).size:
            x, L, started = newborn(self._engine, self._birth, scan[spare], index)
            born = Tracks.newborn(x, L, now, self._serials)
            owners[spare[started]] = born.serial
            self._serials += len(born)
            tracks += born
            detection, nis = np.append(detection, spare[started]), np.append(nis, np.full(len(born), np.nan))
        confirmed = np.flatnonzero(self._life.confirmed(tracks))
        tracks.id[confirmed] = self._ids + np.arange(len(confirmed))
        self._ids += len(confirmed)

        alive = ~self._life.failed(tracks)
        shown = np.flatnonzero(alive & (tracks.id >= 0))
        shown = shown[np.argsort(tracks.id[shown])]
        L = tracks.L[shown]
        ids, detection = frozen(tracks.id[shown]), frozen(detection[shown])
        nis, x = frozen(nis[shown]), frozen(tracks.x[shown])
        self._history.append(
            Record(when, self._scans, index, ids, tracks.serial[shown], detection, nis, x, owners, log)
        )
        if self._by_report:  # others' reports must not chop a track's step into pieces
            idle = np.flatnonzero(~hit)
            tracks.x[idle], tracks.L[idle], tracks.t[idle] = before.x[idle], before.L[idle], before.t[idle]
        self._tracks = tracks if alive.all() else tracks[alive]
        self._first, self._last = when if self._first is None else self._first, when
        self._scans += 1
        return Scan(when, ids, detection, nis, x, frozen(L @ L.mT))

    def _project(self, tracks: Tracks, dt: Floats, sensor: int) -> tuple[Floats, Floats]:
        """Predict the tracks in place. Returns their expected measurements, and the roots of S."""
        engine, width = self._engine, self._engine.widths[sensor]
        expected, roots = np.zeros((len(tracks), width)), np.tile(np.eye(width), (len(tracks), 1, 1))
        kernels.project(engine.core, tracks.x, tracks.L, dt, *engine.tabulate(dt), sensor, expected, roots)
        if not np.isfinite(tracks.x).all():
            raise GatingError(f"At scan {self._scans}, the motion gave a state that is not finite.")
        return expected, roots

    def _associate(
        self, tracks: Tracks, expected: Floats, roots: Floats, scan: Floats, sensor: int
    ) -> tuple[Candidates, Candidates]:
        """The assigned pairs and, for each track that missed, its nearest unassigned near miss."""
        gate, m = self._gate, scan.shape[1]
        angles = list(self._engine.model.sensors.values())[sensor]._angles()
        limit = (
            reach(gate, roots) if self._by_report else max(reach(gate, roots), _chi2.isf(NEAR_MISS_TAIL, m))
        )
        near = find(expected, roots, scan, limit, angles)
        inside, costs, miss = near.inside(gate, roots), track_costs(roots, self._cost), miss_cost(gate, m)
        if self._by_report:
            return choose(near[inside], costs, miss), near[:0]
        owner, confirmed = np.full(len(scan), -1), tracks.id[near.track] >= 0
        first = choose(near[inside & confirmed], costs, miss)
        owner[first.measurement] = first.track
        unclaimed = owner[near.measurement] < 0
        second = choose(near[inside & ~confirmed & unclaimed], costs, miss)
        owner[second.measurement] = second.track
        hits = near[owner[near.measurement] == near.track]
        rest = near[unclaimed & ~inside & confirmed & ~np.isin(near.track, hits.track)]
        rest = rest[np.argsort(rest.nis, kind="stable")]
        return hits, rest[np.unique(rest.track, return_index=True)[1]]

    def _correct(
        self, tracks: Tracks, hits: Candidates, near_misses: Candidates, scan: Floats, sensor: int
    ) -> None:
        def apply(which: Ints, z: Floats, inflation: float) -> None:
            if len(which):
                kernels.correct(self._engine.core, tracks.x, tracks.L, which, sensor, z, inflation)

        apply(hits.track, scan[hits.measurement], 0.0)
        if self._gate is not None and self._gate.on_reject == "inflate" and len(near_misses.track):
            apply(
                near_misses.track, scan[near_misses.measurement], float(self._gate._inflation(scan.shape[1]))
            )

    def _log(self, tracks: Tracks, hits: Candidates, near_misses: Candidates, roots: Floats) -> LogRows:
        count, m, width = len(tracks), self._engine.m, roots.shape[-1]
        nis, accepted = np.full(count, np.nan), np.zeros(count, bool)
        residual = np.full((count, m), np.nan)
        for pairs in (hits, near_misses):
            nis[pairs.track], residual[pairs.track, :width] = pairs.nis, pairs.residual
        accepted[hits.track] = True
        kept = np.flatnonzero((tracks.id >= 0) & (accepted | (not self._by_report)))
        S = np.full((len(kept), m, m), np.nan)
        S[:, :width, :width] = roots[kept] @ roots[kept].mT
        S[np.isnan(nis[kept])] = np.nan
        return LogRows(tracks.id[kept], nis[kept], accepted[kept], residual[kept], S)

    def run(self, scans: Iterable[tuple[Any, ...]]) -> Tracking:
        """Take each ``(t, z)`` or ``(t, z, sensor)`` in turn, and return the history.

        The result has ``innovations``, ``assignments`` and ``to_frame()``.
        """
        for scan in scans:
            if not isinstance(scan, tuple | list) or len(scan) not in (2, 3):
                raise GatingError(
                    f"Scan {self._scans} must be (t, z) or (t, z, sensor), got {type(scan).__name__}."
                )
            self.step(*scan)
        dropped = self._by_report and self._gate is not None
        sources = tuple(
            replace(source, gate=self._gate, dropped=dropped, associated=True)
            for source in self._engine.sources()
        )
        return Tracking(tuple(self._history), self._engine.model.state_names, sources)

    @property
    def innovations(self) -> Innovations:
        """The confirmed tracks' innovations so far."""
        return self.run(()).innovations

    def __str__(self) -> str:
        confirmed = int((self._tracks.id >= 0).sum())
        return (
            f"Tracker after {counted(self._scans, 'scan')}: {counted(confirmed, 'confirmed track')}, "
            f"{len(self._tracks) - confirmed:,} tentative"
        )
