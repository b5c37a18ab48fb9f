"""Scans of unlabelled detections, and the likelihood of the targets that are found in them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from gating._base import chi2, covariance, time
from gating._base.arguments import ABSURD, Floats, Ints
from gating._base.progress import Advance
from gating.errors import GatingError
from gating.filtering.engine import Engine
from gating.filters.seam import Belief
from gating.fitting.objective import Objective, Optimum
from gating.fitting.objectives import clutter
from gating.fitting.space import Space
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.models.parameters import Covariance
from gating.tracking.birth import Births
from gating.tracking.detections import Detections, in_true_order, unpacked
from gating.tracking.sensing import Sensing

_MOST_SEEDS, MOST_LOOKS = 5_000, 20_000
_DETECTION = (0.05, 0.999)
_ROUGH = 0.02
"""Pruning makes the likelihood rough, so its slope is taken over a long step."""


def ball(nis: float, m: int) -> float:
    """The volume within this NIS, for a unit S."""
    return float((math.pi * nis) ** (m / 2) / math.gamma(m / 2 + 1))


def _first_density(scans: list[Floats], m: int) -> float:
    """From the distance between neighbouring detections, or else from the space that they span."""
    points = np.concatenate([np.empty((0, m)), *scans])
    scale = np.ptp(points, axis=0) if len(points) else np.ones(m)
    scale[scale == 0] = 1.0
    crowded = [scan / scale for scan in scans[:: 1 + len(scans) // 30] if len(scan) > 1]
    if not crowded:
        return float(0.1 / scale.prod())
    gap = np.median(np.concatenate([np.asarray(KDTree(scan).query(scan, 2)[0])[:, 1] for scan in crowded]))
    return float(math.log(2) / ball(max(gap, 1e-9) ** 2, m) / scale.prod())


def _checked(model: Model, scans: Sequence[Any]) -> list[Detections]:
    """Without absurd detections, and sorted by their first component."""
    found = []
    for number, item in enumerate(in_true_order(model, scans)):
        t, z, sensor, more = unpacked(item, number)
        scan = Detections.of(model, number, t, z, sensor, more.get("cov"), more.get("args"))
        sound = np.flatnonzero((abs(scan.z) < ABSURD).all(axis=1))
        z, noise = scan.take(sound[np.argsort(scan.z[sound, 0])])
        found.append(replace(scan, z=z, noise=noise))
    return found


def _own_noise(space: Space, scans: list[Detections], edges: Ints, m: int) -> Floats:
    """`clutter.Scene.noise`. A sensor's typical R is the mean of its detections'."""
    sensors = space.start.sensors
    if not any(len(scan.noise) for scan in scans):
        return np.empty((0, m, m))
    noise = np.full((edges[-1] + len(sensors), m, m), np.nan)
    for index, (name, sensor) in enumerate(sensors.items()):
        own = [k for k, scan in enumerate(scans) if scan.sensor == index and len(scan.noise)]
        if not own:
            continue
        if any(isinstance(b, Covariance) and b.sensor == name and b.mode != "scale" for b in space.blocks):
            raise GatingError(
                f'Detections of {name!r} carry their own covariance, so its R can only be "scale" or "fixed".'
            )
        roots, width = np.concatenate([scans[k].noise for k in own]), len(sensor.cov)
        typical = covariance.root((roots @ roots.mT).mean(axis=0), "cov")
        rows = np.concatenate([*(np.arange(edges[k], edges[k + 1]) for k in own), [edges[-1] + index]])
        noise[rows] = 0
        noise[rows, :width, :width] = np.concatenate([roots, [typical]]) / math.sqrt(sensor.row_scale)
    return noise


def _places(model: Model, scans: list[Detections], objects: list[Any]) -> Floats:
    """`clutter.Scene.args`. It may add to ``objects``."""
    sensors = list(model.sensors.items())
    given = {
        k: sensors[scan.sensor][1]._arguments([scan.args], sensors[scan.sensor][0], objects)[0]
        for k, scan in enumerate(scans)
        if scan.args is not None
    }
    args = np.full((len(scans) * bool(given), max(map(len, given.values()), default=1)), np.nan)
    for k, values in given.items():
        args[k, : len(values)] = values
    return args


def _row_scale(model: Model, scan: Detections) -> float:
    return float(list(model.sensors.values())[scan.sensor].row_scale)


class SceneLikelihood:
    """Call `discover` to choose the targets, and `fit` to estimate the noise, Pd and the clutter around them."""

    def __init__(
        self, space: Space, scans: Sequence[Any], sensing: list[Sensing], t0: Any, advance: Advance
    ) -> None:
        self.space, self._advance, self.engine = space, advance, Engine(space.start)
        engine, model = self.engine, space.start
        self._scans = _checked(model, scans)
        sensor = np.array([scan.sensor for scan in self._scans])
        t = time.times([scan.t for scan in self._scans], "the scans' times")
        dt = np.r_[
            0.0 if t0 is None else time.elapsed(t[0], time.times(t0, "t0", 1)[0]),
            time.elapsed(t[1:], t[:-1]),
        ]
        if (dt < 0).any():
            raise GatingError(
                f"Scan {np.argmax(dt < 0)} is earlier than what comes before it. Sort the scans by time."
            )
        found = [scan.z for scan in self._scans]
        edges = np.cumsum([0, *map(len, found)])
        z = np.full((edges[-1] + len(sensing), engine.m), np.nan)
        for start, scan in zip(edges, found, strict=False):
            z[start : start + len(scan), : scan.shape[1]] = scan
        view, density = np.tile([-np.inf, np.inf], (len(sensing), engine.m, 1)), np.empty(len(sensing))
        for index, (own, width) in enumerate(zip(sensing, engine.widths, strict=True)):
            z[edges[-1] + index, :width] = 0
            view[index, :width] = view[index, :width] if own.view is None else own.view
            density[index] = _first_density(
                [found[k] for k in np.flatnonzero(sensor == index).tolist()], width
            )
        self._objects: list[Any] = []
        noise, args = (
            _own_noise(space, self._scans, edges, engine.m),
            _places(model, self._scans, self._objects),
        )
        engine.prepare(dt, 0, args.shape[1])
        detection = np.full(len(sensing), 0.8)
        reach = np.array([own.reach for own in sensing])
        place = np.array([scan.station(model.motion._axes or 0) for scan in self._scans])
        self.scene = clutter.Scene(dt, sensor, edges, z, detection, density, view, noise, args, reach, place)
        pool, n = clutter.POOL, engine.n
        self._pool = engine.beliefs(pool + 1).handle()
        self._work = clutter.Work(
            np.empty(pool), np.empty(pool, np.int64), np.empty(len(dt), np.int64), np.zeros(len(z), bool),
            np.zeros((len(sensing), clutter.TALLIES)), np.empty((n, 2 * n + 1)),
        )  # fmt: skip
        self._seeds = np.empty((0, len(engine.beliefs().memory)))
        self.targets: Ints = np.empty((0, 4), np.int64)

    def _set(self, theta: Floats) -> None:
        self._advance()
        self.engine.load(self.space.model(theta))

    def _arguments(self) -> tuple[Any, Any, Any, Any, Any]:
        self.engine.arguments.objects = self._objects
        seeds = Belief(self.engine.n, memory=self._seeds).handle()
        return self.engine.handle, self.scene, self._work, self._pool, seeds

    def start_from(self, prior: Gaussian) -> None:
        """One target, which is there from the first scan to the last."""
        self._seeds = self.engine.start(prior).memory[None]
        self.targets = np.array([[0, 0, 0, len(self.scene.dt)]])

    def discover(self, theta: Floats, birth: Gaussian) -> None:
        """Try the detections of evenly spread scans as new targets."""
        scene, engine = self.scene, self.engine
        self._set(theta)
        scans = np.arange(
            0, len(scene.dt) - 1, max(1, min(scene.edges[-1] // _MOST_SEEDS + 1, len(scene.dt) // 4))
        )
        seeds, starts = [np.empty((0, 2), np.int64)], [self._seeds[:0]]
        for k in scans[np.diff(scene.edges)[scans] > 0].tolist():
            scan, own = self._scans[k], np.arange(scene.edges[k], scene.edges[k + 1])
            engine.give(scan.sensor, scan.args, [])
            noise = scan.noise * math.sqrt(
                _row_scale(engine.model, scan) / _row_scale(self.space.start, scan)
            )
            beliefs, started = Births(engine, birth)(scan.z, scan.sensor, noise, scan.args)
            starts.append(beliefs)
            seeds.append(np.column_stack([own, np.full(len(own), k + 1)])[started])
        targets = np.empty((MOST_LOOKS, 4), np.int64)
        self._seeds, self._work.owner[:] = np.concatenate(starts), False
        count = clutter.discover(*self._arguments(), np.concatenate(seeds), targets, MOST_LOOKS)
        self.targets = targets[:count]

    def objective(self) -> Objective:
        values = np.zeros(int((self.targets[:, clutter.END] - self.targets[:, clutter.SCORED]).sum()))

        def terms(theta: Floats) -> Floats:
            self._set(theta)
            self._work.tally[:] = 0
            clutter.follow(*self._arguments(), self.targets, values)
            return values

        return Objective(terms, len(values), self.space.bounds, self.space.directions(), _ROUGH)

    def tally(self, theta: Floats) -> Floats:
        """The counts around the targets."""
        self.objective()(theta)
        return np.array(self._work.tally)

    def _settle(self, theta: Floats) -> None:
        """Match Pd and the density to those counts."""
        for _ in range(3):
            tally = self.tally(theta)
            for index in np.flatnonzero(tally[:, clutter.LOOKS] > 1).tolist():
                looks, detections, in_window, _, root_det = tally[index]
                self.scene.detection[index] = np.clip((detections + 0.5) / (looks + 1), *_DETECTION)
                volume = root_det * ball(clutter.WINDOW, self.engine.widths[index])
                self.scene.density[index] = max(in_window - detections, 0.5) / volume

    def fit(self, search: Callable[[Objective, Floats], Optimum], theta: Floats) -> Optimum:
        """Search for θ and Pd together, and leave Pd at its best.

        In clutter a target's far detections pass for misses, so a Pd from counts is too low, and R follows it down.
        """
        self._settle(theta)
        inner, size, detection = self.objective(), len(theta), self.scene.detection
        seen = self._work.tally[:, clutter.LOOKS] > 1

        def terms(point: Floats) -> Floats:
            detection[seen] = pd = expit(point[size:])
            return np.append(
                inner.terms(point[:size]), np.log(pd * (1 - pd)).sum() / 2
            )  # as half a hit and miss

        bounds = np.vstack([inner.bounds, np.tile(logit(_DETECTION), (seen.sum(), 1))])
        directions = [np.pad(own, (0, seen.sum())) for own in inner.directions]
        top = search(
            Objective(terms, inner.rows + 1, bounds, directions, _ROUGH), np.r_[theta, logit(detection[seen])]
        )
        return Optimum(top.theta[:size], float(terms(top.theta)[:-1].sum()), top.converged)

    def gate_ratio(self, theta: Floats, tally: Floats) -> float:
        """The volume of a gate at θ over that behind ``tally``, for the sensor where that is greatest."""
        other = self.tally(theta)
        seen = np.minimum(tally, other)[:, clutter.LOOKS] > 1
        new, old = (own[seen, clutter.ROOT_DET] / own[seen, clutter.LOOKS] for own in (other, tally))
        return float((new / old).max()) if seen.any() else 1.0

    def crowding(self, tally: Floats) -> tuple[float, bool]:
        """The most false detections in any sensor's 0.99 gate, and whether targets keep company in one."""
        most, company = 0.0, False
        for (looks, detections, in_window, in_inner, _), m in zip(tally, self.engine.widths, strict=True):
            if looks > 1:
                others, share = max(in_window - detections, 0), (clutter.INNER / clutter.WINDOW) ** (m / 2)
                most = max(most, others / looks * float(chi2.isf(0.01, m) / clutter.WINDOW) ** (m / 2))
                company |= in_inner - detections - others * share > 0.05 * looks + 4 * math.sqrt(
                    others * share
                )
        return most, bool(company)
