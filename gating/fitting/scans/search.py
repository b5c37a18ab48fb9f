"""Tune a tracker to labelled targets: a pattern search of its settings for the least GOSPA and switches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import Bools, Floats
from gating._base.progress import Advance
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.fitting import budget
from gating.fitting.fit import Fit, Tracked
from gating.fitting.parameters import Parameter
from gating.fitting.scans.handover import Scene, Settings, by_sensor, counted_tracks, owners
from gating.fitting.scans.tuning import judged
from gating.fitting.space import Space
from gating.gate import Gate, as_gate
from gating.tracking.results import Tracking
from gating.tracking.scoring import Labels, default_cutoff

HOLDOUT = 0.25
_SWITCH = 3.0
"""A switch costs as much as this many scans with a GOSPA of one cut-off."""
_GAIN, _MOST_RUNS = 0.003, 70
"""The share of the cost that a step must save, and the settings that are tried at most."""
_STRETCHES, _STEADILY = 8, 1.4
"""A gain must also be this many standard errors, over so many stretches: the 90% point of Student's t."""
_GATES = (0.9, 0.99, 0.999, 0.9999, 0.999999)
_FADING = 1.25
"""A step in reach. A sensor fades before it goes blind, and too short a reach costs little, so it starts a step in."""
_FEWEST = 20  # hits on a target, to measure a sensor's error


@dataclass(frozen=True)
class Score:
    """A tracker against the truth, over so many scans. ``gospa`` is their mean, and ``switches`` their sum."""

    scans: int
    gospa: float
    switches: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoredFit(Fit):
    """A `Fit` of a tracker to labelled targets. It is a search, so it has no likelihood and no intervals.

    Attributes
    ----------
    scores : dict
        For the ``"fitted"`` scans and any ``"held out"``: the `Score` before, and that of the search's best.
    cutoff : float
    near : bool
        Whether only tracks near a target were scored.
    runs : int
        The settings that were tried.
    """

    scores: Mapping[str, tuple[Score, Score]]
    cutoff: float
    near: bool
    runs: int
    _presenter = "trackers"


class _Point(NamedTuple):
    theta: Floats
    settings: Settings


_Step = Callable[[_Point, int], _Point]
"""To the next value up (+1) or down (−1)."""


def _noise(index: int, size: float, limits: Floats, point: _Point, side: int) -> _Point:
    theta = point.theta.copy()
    theta[index] = np.clip(theta[index] + side * math.log(size), *limits)
    return point._replace(theta=theta)


def _setting(key: str, change: Callable[[Any, int], Any], point: _Point, side: int) -> _Point:
    value = point.settings[key]
    return point if value is None else point._replace(settings=point.settings | {key: change(value, side)})


def _next_gate(given: Any, side: int) -> Any:
    gate = as_gate(given)
    assert gate is not None
    beyond = [own for own in _GATES if side * (own - (gate.probability or 0.99)) > 0]
    return Gate(beyond[0 if side > 0 else -1], gate.on_reject) if beyond else given


def _times(factor: float, value: Any, side: int) -> Any:
    if isinstance(value, Mapping):
        return {name: _times(factor, own, side) for name, own in value.items()}
    return float(f"{value * factor**side:.4g}")


def _confirm(value: Sequence[int], side: int) -> tuple[int, int]:
    return (value[0], value[1]) if value[0] + side < 2 else (value[0] + side, value[1] + side)


_LIFE: dict[str, Callable[[Any, int], Any]] = {
    "clutter_density": partial(_times, 5.0),
    "max_range": partial(_times, _FADING),
    "max_misses": lambda value, side: round(value * 1.6**side),
    "confirm": _confirm,
    "gate": _next_gate,
    "max_coast": partial(_times, 2.0),
    "confirm_within": partial(_times, 2.0),
    "target_density": partial(_times, 10.0),
}


def _counted(probes: Sequence[Tracking], settings: Settings) -> Settings:
    """With each sensor's share of looks that hit, and its spare detections over the volume that they span."""
    detection, density = {}, {}
    reach = by_sensor(settings["max_range"], settings["model"])
    for index, (name, sensor) in enumerate(settings["model"].sensors.items()):
        hits, looks, spare, volume = 0.5, 1.0, 0.5, 0.0
        for probe in probes:
            history = probe._history
            rows = history.shown[history.sensor[history.shown.scan] == index]
            seen = history.sees(index, rows.scan, rows.x)
            seen &= history.ranges(rows.scan, rows.x) <= reach.get(name, math.inf)
            hits, looks = hits + (rows.detection[seen] >= 0).sum(), looks + seen.sum()
            if (mine := history.sensor[history.scan] == index).any():
                spans = np.subtract(*np.nanpercentile(history.z[mine, : len(sensor.cov)], [99, 1], axis=0))
                volume += (
                    np.maximum(spans, 10 * np.sqrt(sensor.cov.diagonal())).prod()
                    * (history.sensor == index).sum()
                )
                spare += (owners(probe)[mine] < 0).sum()
        detection[name], density[name] = float(f"{hits / looks:.3g}"), float(f"{spare / (volume or 1.0):.3g}")
    return settings | {"detection_probability": detection, "clutter_density": density}


def _clearly_less(new: Floats, old: Floats) -> bool:
    """A gain in one stretch alone is one track's luck, and would not carry over to other scenes."""
    error = math.sqrt(_STRETCHES) * (old - new).std(ddof=1)
    return bool((old - new).sum() > max(_GAIN * old.sum(), _STEADILY * error))


class _Search:
    def __init__(
        self, space: Space, scenes: Sequence[Scene], labels: Sequence[Labels], near: bool, advance: Advance
    ) -> None:
        self.space, self.scenes, self.labels, self.near, self.advance = space, scenes, labels, near, advance
        self.costs: dict[str, Floats] = {}

    def settings(self, point: _Point) -> Settings:
        return point.settings | {"model": self.space.model(point.theta)}

    def scored(self, settings: Settings, parts: Sequence[Bools]) -> tuple[Floats, Floats]:
        """GOSPA and the switches, by scan. A tracker does not look ahead, so it stops at the last that is scored."""
        found, in_order = [], not any(self.space.start._delays()) and settings["max_delay"] is None
        for scene, labels, part in zip(self.scenes, self.labels, parts, strict=True):
            if part.any():
                scans = scene.scans[: labels.scan[part][-1] + 1] if in_order else scene.scans
                found.append(labels.score(Scene(scans, settings).before, self.near, part))
        return np.concatenate([own.gospa for own in found]), np.concatenate([own.switches for own in found])

    def stretches(self, gospa: Floats, switches: Floats) -> Floats:
        """The cost of each stretch of the scans."""
        cost = gospa + _SWITCH * self.labels[0].cutoff * switches
        return np.array([own.sum() for own in np.array_split(cost, _STRETCHES)])

    def cost(self, point: _Point, parts: Sequence[Bools]) -> Floats | None:
        """None once the runs or the time are used up."""
        key = repr((point.theta.round(9).tolist(), [point.settings[own] for own in _LIFE]))
        if key not in self.costs:
            if self.costs and (len(self.costs) >= _MOST_RUNS or budget.spent()):
                return None
            self.advance()
            self.costs[key] = self.stretches(*self.scored(self.settings(point), parts))
        return self.costs[key]

    def beats(self, trial: _Point, best: _Point, parts: Sequence[Bools]) -> bool:
        old, new = self.cost(best, parts), self.cost(trial, parts)
        return old is not None and new is not None and _clearly_less(new, old)

    def best(
        self, starts: Sequence[_Point], steps: Sequence[_Step], parts: Sequence[Bools], least: int
    ) -> _Point:
        """From the first start that no later one beats, go along each setting in turn for as long as that pays.

        ``least`` bounds the misses, so that a track outlasts the other sensors' scans between two of the slowest's.
        """
        best, moved = starts[0], True
        for start in starts[1:]:
            best = start if self.beats(start, best, parts) else best
        while moved:
            moved = False
            for step in steps:
                for side in (1, -1):
                    origin = best
                    while (trial := step(best, side)).settings["max_misses"] >= least and self.beats(
                        trial, best, parts
                    ):
                        best, moved = trial, True
                    if best is not origin:
                        break
        return best


def _score(gospa: Floats, switches: Floats) -> Score:
    return Score(len(gospa), float(gospa.mean()), int(switches.sum()))


def _held_out(labels: Sequence[Labels], share: float) -> list[Bools]:
    """The last scenes, if the share comes to a whole one, and else the end of each."""
    if whole := int(share * len(labels) + 1e-9):
        return [np.full(len(own.scan), k >= len(labels) - whole) for k, own in enumerate(labels)]
    return [np.arange(len(own.scan)) >= (1 - share) * len(own.scan) for own in labels]


def _true_noise(
    space: Space, scenes: Sequence[Scene], labels: Sequence[Labels], parts: Sequence[Bools]
) -> Floats:
    """The θ of each R that its true errors give, and NaN for the rest."""
    found = [
        own.errors(scene.probe._history, np.isin(np.arange(len(scene.probe._records)), own.scan[part]))
        for scene, own, part in zip(scenes, labels, parts, strict=True)
    ]
    sensor, squares = (np.concatenate(own) for own in zip(*found, strict=True))
    theta = np.full(len(space.names), np.nan)
    for index, name in enumerate(space.start.sensors):
        if len(own := squares[sensor == index]) >= _FEWEST and own.any():
            theta[space.is_variance & (np.array(space.owners) == name)] = math.log(own.mean())
    return np.asarray(np.clip(theta, *space.bounds.T))


def _labelled(scenes: Sequence[Scene], truths: Sequence[Any], cutoff: float) -> Iterator[Labels]:
    for number, (scene, truth) in enumerate(zip(scenes, truths, strict=True)):
        try:
            yield Labels.of(truth, scene.before, cutoff)
        except GatingError as error:
            raise GatingError(f"Scene {number}: " * (len(scenes) > 1) + str(error)) from None


def to_labels(
    space: Space,
    scenes: Sequence[Scene],
    truths: Sequence[Any],
    cutoff: float | None,
    near: bool | None,
    share: float,
    alpha: float,
    advance: Advance,
) -> ScoredFit:
    """R is never put below the sensor's true error, so the tracker stays honest as well."""
    own, probes = scenes[0].own, [scene.probe for scene in scenes]
    labels = list(_labelled(scenes, truths, default_cutoff(probes) if cutoff is None else cutoff))
    if near is None:
        near = any(each.is_partial(probe._history) for each, probe in zip(labels, probes, strict=True))
    held = _held_out(labels, share)
    fitted, search = [~part for part in held], _Search(space, scenes, labels, near, advance)
    found = sorted((each for scene in scenes for each in scene.blind), key=lambda each: -each.size)
    reach = by_sensor(own["max_range"], space.start) | {
        each.sensor: _times(_FADING, each.size, -1) for each in found
    }
    lives = [own | {"max_range": reach or None}]
    if own["max_coast"] is None:
        lives.insert(0, _counted(probes, lives[0]))
    true = _true_noise(space, scenes, labels, fitted)
    limits = np.column_stack([np.fmax(space.bounds[:, 0], true), space.bounds[:, 1]])
    thetas = [np.where(np.isnan(true), space.origin, true), np.fmax(space.origin, true)]
    steps: list[_Step] = [
        partial(_noise, i, 2.0 if space.owners[i] else 3.0, limits[i])
        for i in np.flatnonzero(space.is_variance).tolist()
    ]
    steps += [partial(_setting, key, change) for key, change in _LIFE.items()]
    least = min(max(scene.turn for scene in scenes) + 1, own["max_misses"])
    point = search.best([_Point(theta, life) for life in lives for theta in thetas], steps, fitted, least)

    settings, parts = search.settings(point), {"fitted": fitted, "held out": held}
    scored = {
        name: (search.scored(own, part), search.scored(settings, part))
        for name, part in parts.items()
        if any(map(np.any, part))
    }
    costs = [[search.stretches(*each) for each in pair] for pair in scored.values()]
    before, after = np.sum(costs, axis=(0, 2))
    if kept := bool(after >= before or _clearly_less(*costs[-1])):
        point, settings = _Point(space.origin, own), own
    befores, afters = [scene.before for scene in scenes], [scene.run(settings) for scene in scenes]
    values = zip(space.names, space.values(point.theta).tolist(), space.kinds, strict=True)
    return ScoredFit(
        settings["model"],
        {name: Parameter(value, (0.0, math.inf), kind) for name, value, kind in values},
        math.nan,
        (),
        (),
        partial(judged, befores, alpha),
        judged(afters, alpha * MODEL_SHARE),
        None,
        alpha,
        None,
        tracks=Tracked(settings, counted_tracks(befores), counted_tracks(afters), kept),
        scores={name: (_score(*a), _score(*b)) for name, (a, b) in scored.items()},
        cutoff=labels[0].cutoff,
        near=near,
        runs=len(search.costs),
    )
