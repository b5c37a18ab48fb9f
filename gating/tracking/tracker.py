"""The multi-target tracker: its settings, its history, and scans that come late."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Never, Self

import numpy as np
from numpy.typing import ArrayLike

from gating._base import time
from gating._base.arguments import one_of, real, whole
from gating._base.printing import Printable, counted
from gating.association.assignment import Cost
from gating.errors import GatingError
from gating.filtering.engine import check_state
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.measurements import Measurements
from gating.models.model import Model
from gating.tracking.bank import Bank
from gating.tracking.cycle import Cycle, State
from gating.tracking.detections import Detections, in_true_order, unpacked
from gating.tracking.jpda import JointProbabilistic
from gating.tracking.life import Life, Tracks
from gating.tracking.matching import NearestNeighbour
from gating.tracking.records import Record, Scan
from gating.tracking.reports import MostIntense
from gating.tracking.results import Tracking
from gating.tracking.sensing import sensing_of

_ASSOCIATIONS = {"gnn": NearestNeighbour, "jpda": JointProbabilistic}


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
        Its ``recover_after`` has no effect, since a new track takes over from one that is locked out.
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
    detection_probability, clutter_density : float or dict by sensor, optional
        Pd, and the false detections a scan in each unit of the measurement's volume. Given both, pairs are
        priced by their log-likelihood ratio, and a track's running sum of it confirms and ends it.
    field_of_view : array_like of shape (m, 2), or dict by sensor, optional
        The least and greatest value of each component. A sensor cannot miss a track that only others see.
    max_range : float or dict by sensor, optional
        A sensor's reach, from its place at that scan. It does not miss a track beyond that. A `Position` sensor
        gives its place in ``args``, and otherwise stands at the origin.
    association : {"gnn", "jpda"}
        Global nearest neighbour gives each track one detection. Joint probabilistic data association updates it
        on all in its gate, each by its chance, and needs Pd and the clutter density.
    max_delay : float, optional
        Take a scan that is up to this many seconds older than the newest, with the result that time order
        would have given. An older one is left out, and counted in `late`.
    target_density : float, optional
        With ``max_coast``: the targets in each unit of the measurement's volume, where they are. A report then goes
        to the track that is likeliest to have sent it there and then, given its usual pace, or starts a new one.
        That is decided at the scatter, since slow error is common to a target's reports. P holds any margin.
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
        detection_probability: float | Mapping[str, float] | None = None,
        clutter_density: float | Mapping[str, float] | None = None,
        field_of_view: Any = None,
        max_range: float | Mapping[str, float] | None = None,
        association: Literal["gnn", "jpda"] = "gnn",
        max_delay: float | None = None,
        target_density: float | None = None,
    ) -> None:
        self._settings = {key: own for key, own in locals().items() if key != "self"}
        bank = Bank(model._with_margin(1.0) if target_density and isinstance(model, Model) else model)
        one_of(association, "association", tuple(_ASSOCIATIONS))
        check_state(model, birth, "birth")
        one_of(cost, "cost", ("likelihood", "nis"))
        if np.shape(confirm) != (2,):
            raise GatingError(f"confirm must be a pair (M, N), such as (3, 5), got {confirm!r}.")
        hits = whole(confirm[0], "M of confirm")
        life = Life(
            hits,
            whole(confirm[1], "N of confirm", hits),
            whole(max_misses, "max_misses"),
            None if confirm_within is None else real(confirm_within, "confirm_within", above=0),
            None if max_coast is None else real(max_coast, "max_coast", above=0),
            detection_probability is not None,
            _ASSOCIATIONS[association].fall,
        )
        sensing = sensing_of(model, detection_probability, clutter_density, field_of_view, max_range)
        if len(sensing) > 62:
            raise GatingError(f"A tracker takes up to 62 sensors, but the model has {len(sensing)}.")
        if association == "jpda" and not life.scored:
            raise GatingError(
                "JPDA weighs each detection against clutter, so it needs detection_probability and clutter_density. "
                "tune estimates both from the scans."
            )
        if (gate := as_gate(gate)) is not None:
            gate = replace(gate, recover_after=None)
        associations = [_ASSOCIATIONS[association](own, gate, cost, life.by_report) for own in sensing]
        if target_density is not None:
            if life.max_coast is None or life.scored:
                raise GatingError(
                    "target_density is for reports that come one at a time, with no clutter. It needs max_coast, "
                    "and takes no detection_probability or clutter_density."
                )
            density = real(target_density, "target_density", above=0)
            associations = [MostIntense(own, gate, cost, True, density, life.max_coast) for own in sensing]
        self._model, self._cycle = (
            model,
            Cycle(bank, birth, gate, life, associations, model.margin / bank.model.margin),
        )
        self._state = State(Tracks.none(len(bank.engine.beliefs().memory)), np.empty(0, bool))
        self._history: deque[Record] = deque(maxlen=None if history is None else whole(history, "history", 0))
        self._max_delay = None if max_delay is None else time.duration(max_delay, "max_delay")
        self._recent: deque[tuple[Detections, State]] = deque()
        """The scans that a late one may still come before, each with the state before it."""
        self._late = 0

    @property
    def settings(self) -> dict[str, Any]:
        """Its arguments, the model among them, so that ``Tracker(**tracker.settings)`` starts afresh."""
        return dict(self._settings)

    def __copy__(self) -> Self:
        """A copy goes its own way."""
        twin, cycle = object.__new__(type(self)), replace(self._cycle, bank=copy.copy(self._cycle.bank))
        vars(twin).update(
            vars(self), _cycle=cycle, _history=self._history.copy(), _recent=self._recent.copy()
        )
        return twin

    def step(
        self,
        t: Any,
        z: ArrayLike,
        sensor: str | None = None,
        *,
        cov: ArrayLike | None = None,
        args: Any = None,
    ) -> Scan:
        """Take one scan, and return the confirmed tracks at the newest time.

        Parameters
        ----------
        t : float or datetime
            Not earlier than the last scan, unless there is a ``max_delay``.
        z : array_like, shape (D, m)
            The detections. It may be empty.
        sensor : str, optional
            Needed if the model has several.
        cov : array_like, optional
            The detections' own covariances, in place of the sensor's: (D, m, m), or one for all.
        args : optional
            The sensor's argument for this scan, such as the place of a radar that moves.
        """
        state = self._state
        scan = Detections.of(self._model, state.scans + self._late, t, z, sensor, cov, args)
        age = 0.0 if state.last is None else float(time.elapsed(state.last, scan.t))
        if self._max_delay is None:
            if age > 0:
                raise GatingError(
                    f"Scan {state.scans} at {time.stamp(scan.t)} is earlier than the one before, at "
                    f"{time.stamp(state.last)}. Sort the scans by time"
                    + (", less their sensors' delays, as run does" if any(self._model._delays()) else "")
                    + ", or give max_delay."
                )
            self._state, record, result = self._cycle.step(state, scan)
            self._history.append(record)
            return result
        if age > self._max_delay:
            self._late += 1
            return self.predict(state.last)
        return self._insert(scan, self._max_delay)

    def _insert(self, scan: Detections, max_delay: float) -> Scan:
        """Go back to before the later scans, and take them again. At equal times, sensors go in the model's order."""
        recent, later = self._recent, 0
        for other, _ in reversed(recent):
            if (float(time.elapsed(other.t, scan.t)), other.sensor) <= (0, scan.sensor):
                break
            later += 1
        state, taken, records = recent[-later][1] if later else self._state, [], []
        for own in (scan, *(recent[k][0] for k in range(-later, 0))):
            taken.append((own, state))
            state, record, result = self._cycle.step(state, own)
            records.append(record)
        for kept in (recent, self._history):
            for _ in range(min(later, len(kept))):
                kept.pop()
        self._state = state
        self._history.extend(records)
        recent.extend(taken)
        while time.elapsed(state.last, recent[0][0].t) > max_delay:
            recent.popleft()
        return result

    def predict(self, t: Any = None, **mistaken: Never) -> Scan:
        """Return the confirmed tracks as they are expected at ``t``. It changes nothing, and counts no miss."""
        if mistaken or t is None:
            raise GatingError(
                "Tracker.predict takes t, the time to look at. It is Filter.predict that takes dt."
            )
        when, state = time.times(t, "t", 1)[0], self._state
        if state.last is not None and time.elapsed(when, state.last) < 0:
            raise GatingError(
                f"t is {time.stamp(when)}, which is before the last scan, at {time.stamp(state.last)}."
            )
        if state.scan is not None:
            self._cycle.bank.aim(state.scan)
        tracks = self._cycle.predict(state, state.seconds(when), state.scan.sensor if state.scan else 0)[1]
        count = len(tracks)
        return self._cycle.report(
            tracks, np.ones(count, bool), when, np.full(count, -1), np.full(count, np.nan)
        )[1]

    @property
    def late(self) -> int:
        """How many scans came more than ``max_delay`` late, and were left out."""
        return self._late

    def run(self, scans: Iterable[tuple[Any, ...]] | Measurements) -> Tracking:
        """Take each ``(t, z)`` or ``(t, z, sensor)`` in turn, and return the history, in time order.

        A fourth item may be a dict with ``cov`` and ``args``, as in `step`. The result has ``innovations``,
        ``assignments`` and ``to_frame()``.
        """
        scans = scans.scans() if isinstance(scans, Measurements) else scans
        for scan in scans if self._max_delay is not None else in_true_order(self._model, scans):
            t, z, sensor, more = unpacked(scan, self._state.scans + self._late)
            self.step(t, z, sensor, **more)
        cycle, gate = self._cycle, self._cycle.gate
        if gate is not None and cycle.life.by_report:  # a rejected report may be another target's
            gate = replace(gate, on_reject="coast")
        own_noise = {list(self._model.sensors)[own.sensor] for own in self._history if len(own.scan.noise)}
        late = f"Left out {counted(self._late, 'scan')} that came over {self._max_delay or 0:g} s late."
        sources = tuple(
            replace(
                source,
                gate=gate,
                associated=True,
                crowding=self._crowding(index),
                notes=(*source.notes, *[late] * bool(self._late and not index)),
            )
            for index, source in enumerate(cycle.bank.engine.sources(own_noise))
        )
        sensing = tuple(own.sensing for own in cycle.associations)
        return Tracking(tuple(self._history), self._model, sources, sensing, cycle.life, self._late)

    def _crowding(self, sensor: int) -> float:
        logs = [record.log for record in self._history if record.sensor == sensor]
        return sum(log.other_detections for log in logs) / max(
            sum(int(log.accepted.sum()) for log in logs), 1
        )

    @property
    def innovations(self) -> Innovations:
        """The confirmed tracks' innovations so far."""
        return self.run(()).innovations

    def __str__(self) -> str:
        ids = self._state.tracks.id[self._state.alive]
        confirmed = int((ids >= 0).sum())
        return (
            f"Tracker after {counted(self._state.scans, 'scan')}: {counted(confirmed, 'confirmed track')}, "
            f"{len(ids) - confirmed:,} tentative"
            + (f"; {counted(self._late, 'scan')} came too late" if self._late else "")
        )
