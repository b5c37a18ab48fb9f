"""One scan's work, as named stages: predict, gate, associate, update, and track life."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gating._base import time
from gating._base.arguments import ABSURD, Bools, Floats, Ints, frozen
from gating.association.candidates import reach
from gating.errors import GatingError
from gating.filters.seam import states_of
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.tracking.bank import Bank, Pairs
from gating.tracking.detections import Detections
from gating.tracking.life import Life, Tracks
from gating.tracking.matching import Matches, NearestNeighbour, wide_gate
from gating.tracking.records import LogRows, Record, Scan


class State(NamedTuple):
    """All that a tracker carries from scan to scan. It is never changed, so an earlier one can be taken up again."""

    tracks: Tracks
    alive: Bools
    """The others have failed. The next scan drops them as it copies the table, which saves a copy."""
    first: Any = None
    """The time of the first scan."""
    scan: Detections | None = None
    """The last one."""
    scans: int = 0
    serials: int = 0
    ids: int = 0

    @property
    def last(self) -> Any:
        return self.scan and self.scan.t

    def seconds(self, t: Any) -> float:
        return 0.0 if self.first is None else float(time.elapsed(t, self.first))


@dataclass(frozen=True, eq=False)
class Cycle:
    bank: Bank
    birth: Gaussian
    gate: Gate | None
    life: Life
    associations: Sequence[NearestNeighbour]
    """One for each sensor."""
    margin: float = 1.0
    """The factor on P that the bank's model leaves out."""

    def step(self, state: State, scan: Detections) -> tuple[State, Record, Scan]:
        now, associate = state.seconds(scan.t), self.associations[scan.sensor]
        self.bank.aim(scan)
        rows, tracks, expected, roots = self.predict(state, now, scan.sensor, len(scan.z))
        near = self.gated(tracks, expected, roots, scan)
        if (log_prior := associate.log_prior(tracks, now)) is not None:
            near = replace(near, spread=near.spread - 2 * log_prior[near.track])
        found = associate(near, tracks.id >= 0, len(scan.z))
        hit, missed = self.count(tracks, found, expected, scan, now)
        self.update(tracks, found, expected, missed, scan)
        log = self.log(tracks, found, expected, scan.sensor)

        tracks, detection, nis, owners = self.start(tracks, found, scan, now, state.serials)
        serials = state.serials + len(tracks) - len(rows)
        confirmed = self.life.confirmed(tracks).nonzero()[0]
        tracks.id[confirmed] = state.ids + np.arange(len(confirmed))
        alive = ~self.life.failed(tracks)
        shown, result = self.report(tracks, alive, scan.t, detection, nis)

        if self.life.by_report:  # others' reports must not chop a track's step into pieces
            idle, before = (~hit).nonzero()[0], state.tracks
            tracks.beliefs[idle], tracks.t[idle] = before.beliefs[rows[idle]], before.t[rows[idle]]
        kept: dict[str, Any] = dict(vars(result))
        if self.life.by_report:  # every report would keep every track's
            kept["P"] = None
        record = Record(
            **kept,
            number=state.scans,
            scan=scan,
            serial=tracks.serial[shown],
            owners=owners,
            log=log,
        )
        first, ids = scan.t if state.first is None else state.first, state.ids + len(confirmed)
        return State(tracks, alive, first, scan, state.scans + 1, serials, ids), record, result

    def predict(
        self, state: State, now: float, sensor: int, room: int = 0
    ) -> tuple[Ints, Tracks, Floats, Floats]:
        """The tracks that still live: their rows in the state, and a table of them at ``now``.

        Then their expected measurements, and the roots of S. The table has ``room`` for so many new tracks.
        """
        rows = (state.alive & ~self.life.expired(state.tracks, now)).nonzero()[0]
        tracks = state.tracks.take(rows, room)
        expected, roots = self.bank.predict(tracks.beliefs, now - tracks.t, sensor)
        tracks.t[:] = now
        if not np.isfinite(states_of(tracks.beliefs, self.bank.n)[0]).all():
            raise GatingError(f"At scan {state.scans}, the motion gave a state that is not finite.")
        return rows, tracks, expected, roots

    def gated(self, tracks: Tracks, expected: Floats, roots: Floats, scan: Detections) -> Pairs:
        """The pairs inside the gates, and just outside."""
        m = scan.z.shape[1]
        limit = max(reach(self.gate, roots), wide_gate(m))
        tail = float(self.gate._rejection_rate(m)) if self.gate and self.bank.mixes else 0.0
        return self.bank.pairs(tracks.beliefs, expected, roots, scan, limit, tail)

    def count(
        self, tracks: Tracks, found: Matches, expected: Floats, scan: Detections, now: float
    ) -> tuple[Bools, Bools]:
        """Keep each track's counts and score. Returns which hit, and which should have been detected and were not."""
        sensing, hit = self.associations[scan.sensor].sensing, np.zeros(len(tracks), bool)
        hit[found.hits.track] = True
        seen = sensing.sees(expected)
        if sensing.reach < np.inf:
            positions = states_of(tracks.beliefs, self.bank.n)[0][:, : self.bank.model.motion._axes]
            seen &= scan.ranges(positions) <= sensing.reach
        seen |= hit
        tracks.count(hit, seen, scan.sensor, len(self.associations), now)
        due = hit if self.life.by_report else seen
        if found.gains is not None:
            tracks.score[due] += found.gains[due] + sensing.miss_score(self.gate, expected.shape[1])
            tracks.peak = np.maximum(tracks.peak, tracks.score)
        return hit, due & ~hit

    def update(
        self, tracks: Tracks, found: Matches, expected: Floats, missed: Bools, scan: Detections
    ) -> None:
        """Update the tracks on their detections. Widen those whose miss is evidence of a larger error."""
        bank, beliefs, hits, soft = self.bank, tracks.beliefs, found.hits, found.weights
        if soft is not None:
            shared = np.bincount(soft.pairs.track, minlength=len(tracks)) > 0
            hits, missed, branches = (
                hits[~shared[hits.track]],
                missed | shared,
                bank.branches(beliefs, soft.pairs, scan),
            )
        bank.correct(beliefs, hits.track, scan, hits.measurement)
        if self.gate is not None and self.gate.on_reject == "inflate" and not self.life.by_report:
            detection = self.associations[scan.sensor].sensing.detection
            if len(which := found.near_misses.track if detection is None else np.flatnonzero(missed)):
                c = float(self.gate._inflation(scan.z.shape[1], detection or 1.0))
                bank.widen(beliefs, which, scan.sensor, expected, c)
        if soft is not None:
            bank.blend(beliefs, soft.beta_0, soft.pairs.track, branches, soft.beta)

    def log(self, tracks: Tracks, found: Matches, expected: Floats, sensor: int) -> LogRows:
        count, m, width = len(tracks), self.bank.engine.m, expected.shape[1]
        nis, accepted = np.full(count, np.nan), np.zeros(count, bool)
        residual, S = np.full((count, m), np.nan), np.full((count, m, m), np.nan)
        for pairs in (found.hits, found.near_misses):
            if len(pairs.track):
                nis[pairs.track], residual[pairs.track, :width] = pairs.nis, pairs.residual
                S[pairs.track, :width, :width] = pairs.roots @ pairs.roots.mT.copy()
        accepted[found.hits.track] = True
        due = ~np.isnan(nis) if self.life.by_report else True
        kept = ((tracks.id >= 0) & due & (tracks.unseen_by >> sensor & 1 == 0)).nonzero()[0]
        columns: list[Any] = [own.take(kept, 0) for own in (tracks.id, nis, accepted, residual, S, expected)]
        columns += [tracks.serial[found.declined], found.other_detections]
        return LogRows(*columns)

    def start(
        self, tracks: Tracks, found: Matches, scan: Detections, now: float, serials: int
    ) -> tuple[Tracks, Ints, Floats, Ints]:
        """Add a tentative track for each free detection.

        Also returns each track's detection and its NIS, and the serial of each detection's track.
        """
        hits, owners = found.hits, np.full(len(scan.z), -1)
        owners[hits.measurement] = tracks.serial[hits.track]
        count = len(tracks)
        if (spare := (found.free & (abs(scan.z) < ABSURD).all(axis=1)).nonzero()[0]).size:
            beliefs, started = self.bank.start(self.birth, scan, spare)
            tracks, spare = tracks.with_newborn(beliefs, now, serials, found.first_score), spare[started]
            owners[spare] = tracks.serial[count:]
        detection, nis = np.full(len(tracks), -1), np.full(len(tracks), np.nan)
        detection[hits.track], nis[hits.track], detection[count:] = hits.measurement, hits.nis, spare
        return tracks, detection, nis, owners

    def report(self, tracks: Tracks, alive: Bools, t: Any, detection: Ints, nis: Floats) -> tuple[Ints, Scan]:
        """The confirmed tracks by ID, as rows of the table and as a result."""
        shown = (alive & (tracks.id >= 0)).nonzero()[0]
        shown = shown[tracks.id[shown].argsort()]
        x, L = states_of(tracks.beliefs.take(shown, 0), self.bank.n)
        ids, score = frozen(tracks.id[shown]), frozen(tracks.score[shown]) if self.life.scored else None
        return shown, Scan(
            t,
            ids,
            frozen(detection[shown]),
            frozen(nis[shown]),
            frozen(x.copy()),
            frozen(L @ L.mT.copy() if self.margin == 1 else self.margin * L @ L.mT),
            score,
        )
