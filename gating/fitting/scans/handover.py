"""Choose the tracker to hand over: the first, of ever more patient ones, that breaks no more than the user's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gating._base.arguments import Ints
from gating.diagnostics.finding import Finding
from gating.fitting.fit import Tracked, Tracks
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.io.formats.model_writer import carried
from gating.models.model import Model
from gating.models.sensors.position import Position
from gating.tracking import Tracker
from gating.tracking.health.blind import blind
from gating.tracking.reports import PACED_GATE, target_density
from gating.tracking.results import Tracking

Settings = dict[str, Any]
"""The arguments of a `Tracker`."""
WIDE_GATE = 1 - 1e-6
"""It leaves a track nearly all of its target's detections."""
_GATES, _STRAY = (0.999, 0.9999, WIDE_GATE), 2
_SURE = 1e-3  # the chance under which a sensor is taken for blind


def owners(tracking: Tracking) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *tracking.assignments])


def counted_tracks(trackings: Sequence[Tracking]) -> Tracks:
    held = [own[own >= 0] for own in map(owners, trackings)]
    count = sum(len(np.unique(own)) for own in held)
    return Tracks(count, sum(map(len, held)) / max(count, 1))


def breaks_more(new: Tracking, old: Tracking) -> bool:
    """Whether it needs more tracks for the detections that both hold, or loses most of the other's for briefer tracks.

    So a target that only one of them finds does not count, and neither does a stray detection.
    """
    now, before = counted_tracks([new]), counted_tracks([old])
    if old._life.by_report and now.count <= before.count and now.length >= before.length:
        return False  # a track may then take several targets' reports in turn, and to part them is no break
    ours, theirs = _by_stamp(new), _by_stamp(old)
    both = (ours >= 0) & (theirs >= 0)
    if 2 * both.sum() < (theirs >= 0).sum() and now.length < before.length:
        return True
    return bool((np.bincount(ours[both]) > _STRAY).sum() > (np.bincount(theirs[both]) > _STRAY).sum())


def _by_stamp(tracking: Tracking) -> Ints:
    """`owners`, sensor by sensor, so that a new delay does not change their order."""
    history = tracking._history
    return owners(tracking)[np.argsort(history.sensor[history.scan], kind="stable")]


def with_gate(settings: Settings, probability: float) -> Settings:
    """With a gate at least this wide."""
    gate = as_gate(settings["gate"])
    narrower = gate is not None and (gate.probability or 1.0) < probability
    return settings | {"gate": Gate(probability, gate.on_reject)} if gate and narrower else settings


def with_model(settings: Settings, model: Model) -> Settings:
    """With the birth carried over to the model's states."""
    birth = settings["birth"]
    own = carried({"mean": birth.mean.tolist(), "cov": birth.cov.tolist()}, settings["model"], model)
    return settings | {"model": model, "birth": Gaussian(**own) if own else birth}


def paced(settings: Settings, tracking: Tracking) -> Settings:
    """For reports that come one at a time: with the density of the targets, from where the tracks began."""
    positions = all(isinstance(own, Position) for own in settings["model"].sensors.values())
    if (
        settings["max_coast"] is None
        or settings["target_density"]
        or settings["clutter_density"]
        or not positions
    ):
        return settings
    history = tracking._history
    first = history.hits.x[np.unique(history.hits.track, return_index=True)[1], : history.axes]
    density = float(f"{target_density(first):.3g}")
    return with_gate(settings, PACED_GATE) | {"target_density": density} if density else settings


def by_sensor(value: Any, model: Model) -> dict[str, float]:
    if isinstance(value, Mapping):
        return {name: own for name, own in value.items() if own is not None}
    return {} if value is None else dict.fromkeys(model.sensors, value)


@dataclass(frozen=True, eq=False)
class Scene:
    """Scans, and the user's own tracker."""

    scans: Sequence[Any]
    own: Settings

    def run(self, settings: Settings) -> Tracking:
        return Tracker(**settings).run(self.scans)

    @cached_property
    def before(self) -> Tracking:
        return self.run(self.own)

    @property
    def turn(self) -> int:
        """The scans in all, for each one of the slowest sensor's."""
        counts = np.bincount(self.before._history.sensor)
        return round(float(counts.sum() / counts[counts > 0].min()))

    @cached_property
    def probe(self) -> Tracking:
        """The user's tracker, made so patient that the slowest sensor alone can start a track and keep it."""
        turn, (M, N) = self.turn, self.own["confirm"]
        if turn == 1 or self.own["max_coast"] is not None:
            return self.before
        unscored = {"detection_probability": None, "clutter_density": None, "association": "gnn"}
        life = {"confirm": (M, N * turn), "max_misses": self.own["max_misses"] * turn}
        return self.run(self.own | unscored | life)

    @cached_property
    def blind(self) -> list[Finding]:
        """On each sensor that reaches less far than the tracker is told."""
        placed = any(record.scan.place is not None for record in self.before._records)
        return [own for own in blind(self.probe._history) if own._chance < _SURE] if placed else []

    @property
    def reaching(self) -> Settings:
        """The user's tracker, with those reaches."""
        found = {own.sensor: own.size for own in self.blind}
        return self.own | {"max_range": by_sensor(self.own["max_range"], self.own["model"]) | found or None}

    def _candidates(self, fitted: Settings) -> Iterator[tuple[Settings, Tracking]]:
        """Real misses come in runs, so a track's life is doubled wherever that mends a break."""
        tracking = self.run(fitted := paced(fitted, self.before))
        if fitted["max_coast"] is None:
            longer = self.run(patient := fitted | {"max_misses": 2 * fitted["max_misses"]})
            if breaks_more(tracking, longer):
                fitted, tracking = patient, longer
        yield fitted, tracking
        for settings in (
            *(with_gate(fitted, own) for own in _GATES if not fitted["target_density"]),
            *[self.reaching] * bool(self.blind),
        ):
            if settings is not fitted:
                yield settings, self.run(settings)

    def hand_over(self, fitted: Settings) -> tuple[Tracked, Tracking]:
        """With its reach mended, the user's tracker follows more targets, and so is a harder rival."""
        rivals = [self.before, *([self.run(self.reaching)] if self.blind else [])]
        for settings, after in self._candidates(fitted):  # noqa: B007
            if not any(breaks_more(after, own) for own in rivals):
                break
        else:
            settings, after = self.own, self.before
        kept = settings["model"] is not fitted["model"]
        return Tracked(settings, counted_tracks([self.before]), counted_tracks([after]), kept), after
