"""A scene, and the filter or tracker that is to follow it."""

from __future__ import annotations

import difflib
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gating._base.arguments import generator
from gating._base.printing import Printable, counted, listed, paragraph
from gating.diagnostics import Verdict, check
from gating.errors import GatingError
from gating.filtering import Run, estimate
from gating.gate import Gate
from gating.io.formats.documents import read_data, read_document, validate, within
from gating.io.formats.model_file import ModelFile
from gating.models import Model
from gating.models.motions.base import BaseMotion
from gating.models.sensors.base import BaseSensor
from gating.simulation.degrees import in_radians, radians_per_unit
from gating.simulation.from_model import lone_target, recast, with_filter
from gating.simulation.platforms import placed
from gating.simulation.schema import ScenarioFile
from gating.simulation.simulation import Simulation as Simulation
from gating.simulation.world import inputs_of, scan_count, unfold
from gating.tracking import Tracker
from gating.tracking.detections import unpacked
from gating.tracking.results import Tracking
from gating.tracking.sensing import sensing_of

_MOST_SCANS, _MOST_POINTS = 1_000_000, 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Scenario(Printable):
    """A scene from a file. ``model`` is what the filter believes; the file's faults make the world differ."""

    name: str
    model: Model
    _spec: ScenarioFile
    """In radians."""
    _written: ScenarioFile
    """In the file's own units, which are those of a sweep."""

    @cached_property
    def filters(self) -> dict[str, Scenario]:
        """For each ``[filters.NAME]``: this scene with that filter, whose `run` takes this one's simulations."""
        found = {}
        for name, own in self._written.filters.items():
            with within(f"[filters.{name}]"):
                found[name] = built(self.name, with_filter(self._written, self.model, own))
        return found

    def simulate(self, rng: Any = None) -> Simulation:
        """Make one run. ``rng`` is a seed or a generator; by default, the file's seed."""
        world = self.model._with_margin(1.0)
        moments = tuple(unfold(self._spec, world, generator(self._spec.seed if rng is None else rng)))
        if not any(len(moment.targets) for moment in moments):
            raise GatingError("No target is ever inside a sensor's field_of_view.")
        spec, radians = self._spec, radians_per_unit(self._written, self.model)
        with_args = any(own.velocity or (own.places and spec.tracker) for own in spec.sensors.values())
        return Simulation(moments, self.model, inputs_of(spec), radians, spec.unit, with_args)

    @property
    def _gate(self) -> Gate | None:
        return self._spec.gate.build() if self._spec.gate else None

    def _filter_arguments(self, simulation: Simulation) -> dict[str, Any]:
        given: dict[str, Any] = {"u": simulation.controls, "gate": self._gate}
        if self._spec.prior is not None:
            given |= {"prior": self._spec.prior.build(self.model), "t0": 0.0}
        return given

    def _tracker_arguments(self) -> dict[str, Any]:
        spec = self._spec
        assert spec.tracker is not None
        given = spec.tracker.arguments(self.model)
        given.pop("scores", None)
        given["field_of_view"] = views = {name: own.field_of_view for name, own in spec.sensors.items()}
        if spec.tracker.scores:
            if not all(own.clutter for own in spec.sensors.values()):
                raise GatingError("scores needs some clutter in every sensor, to weigh detections against.")
            given["detection_probability"] = {n: own.detection_probability for n, own in spec.sensors.items()}
            given["clutter_density"] = {
                n: own.clutter / np.ptp(views[n] or 0, axis=1).prod() for n, own in spec.sensors.items()
            }
        return {**given, "gate": self._gate or 0.99}

    def run(self, simulation: Simulation) -> Tracking | Run:
        """Follow a run with the file's tracker or, if it has none, with a plain filter."""
        if self._spec.tracker is None:
            return estimate(self.model, simulation.measurements(), **self._filter_arguments(simulation))
        tracker = Tracker(self.model, **self._tracker_arguments())
        if not simulation._lags:
            return tracker.run(simulation.scans)
        for number, scan in enumerate(simulation.scans):  # as they arrive, since run may sort them
            t, z, sensor, more = unpacked(scan, number)
            tracker.step(t, z, sensor, **more)
        return tracker.run(())

    def _verdict(self, simulation: Simulation, result: Any) -> Verdict:
        """From the residuals and the tracks, in the file's units."""
        return self._judged(simulation, result)._as_written(radians_per_unit(self._written, self.model))

    def _judged(self, simulation: Simulation, result: Any) -> Verdict:
        if self._spec.expected is None or self._spec.expected.by == "check":
            return check(result)
        from gating.fitting import diagnose

        if self._spec.tracker is None:
            return diagnose(self.model, simulation.measurements(), **self._filter_arguments(simulation))
        given = self._tracker_arguments()
        scans = simulation._as_scans(simulation._moments)
        return diagnose(self.model, scans, **{key: given[key] for key in ("birth", "gate", "field_of_view")})

    def _as_expected(self, verdict: Verdict) -> bool | None:
        if (expected := self._spec.expected) is None or not (expected.status or expected.cause):
            return None
        first = verdict.findings[0].cause if verdict.findings else None
        return expected.status in (None, verdict.status) and expected.cause in (None, first)

    def _unmet(self, metrics: Mapping[str, float]) -> list[str]:
        """A sentence for each bound that these do not meet. A metric with no value meets none."""
        if (expected := self._spec.expected) is None:
            return []
        return [
            f"FAILED: {name} is {metrics.get(name, math.nan):.4g}, and the scenario expects {words} {bound:g}."
            for words, sign, bounds in (("at most", 1, expected.at_most), ("at least", -1, expected.at_least))
            for name, bound in bounds.items()
            if not sign * metrics.get(name, math.nan) <= sign * bound
        ]

    def __str__(self) -> str:
        targets = counted(sum(target.count for target in self._spec.targets), "target")
        sensors = listed(list(self.model.sensors))
        return paragraph(
            f"{self.name}: {targets}, seen by {sensors} for {self._spec.duration:g} s. {self._spec.description}"
        )


def built(name: str, spec: ScenarioFile) -> Scenario:
    for motion in spec.motion.modes.values() or (spec.motion,):
        if motion.kind._simulate is BaseMotion._simulate:
            raise GatingError(f"[motion] a scenario needs a built-in motion, not type {motion.type!r}.")
    for key, sensor in spec.sensors.items():
        if sensor.kind._ideal is BaseSensor._ideal:
            raise GatingError(f"[sensors.{key}] type {sensor.type!r} cannot be simulated.")
    model = spec.motion.with_sensors(spec.sensors, spec.method, spec.margin)
    states, targets = model.motion._state_names(), sum(target.count for target in spec.targets)
    for number, target in enumerate(spec.targets, 1):
        if any(len(values) != len(states) for values in (target.state, target.spread or states)):
            raise GatingError(
                f"target {number}: state and spread need a value for each of {listed(states, 20)}."
            )
        if target.turns and not {"vy", "heading"} & set(states):
            raise GatingError(f"target {number}: turns need a motion with velocity in a plane.")
        needed = model.motion._input_names
        if target.inputs and not needed:
            raise GatingError(f"target {number}: motion type {spec.motion.type!r} takes no inputs.")
        if needed and {len(own.u) for own in target.inputs} != {len(needed)}:
            raise GatingError(f"target {number}: it needs inputs, each with a u that holds {listed(needed)}.")
        if (
            target.input_period
            and (spec.duration - target.inputs[0].start) / target.input_period > _MOST_SCANS
        ):
            raise GatingError(f"a run is limited to {_MOST_SCANS:,} inputs. Lengthen input_period.")
    for key, sensor in spec.sensors.items():
        with within(f"[sensors.{key}] places"):
            for part in placed(sensor, model.sensors[key]):
                part._fitted(model.motion)
        if sensor.velocity and model.sensors[key].at is None:
            raise GatingError(f"[sensors.{key}] velocity needs at, the place at time 0.")
        if np.any(sensor.latency) and (spec.tracker is None or spec.tracker.max_delay is None):
            raise GatingError(
                f"[sensors.{key}] latency puts scans out of order, so it needs max_delay under [tracker]."
            )
    if spec.prior is not None:
        with within("[prior]"):
            spec.prior.build(model)
    for number, fault in enumerate(spec.faults, 1):
        with within(f"fault {number}"):
            if fault.type == "place":
                if not hasattr(list(model.sensors.values())[model._index(fault.sensor)], "at"):
                    raise GatingError(
                        f"sensor {fault.sensor!r} has no place. For its readings, use type 'bias'."
                    )
                continue
            for own in (
                model.sensors if fault.sensor is None else [list(model.sensors)[model._index(fault.sensor)]]
            ):
                for key in sorted(fault.model_fields_set & {"offset", "scale", "std"}):
                    if np.shape(getattr(fault, key)) not in ((), (len(model.sensors[own].cov),)):
                        raise GatingError(
                            f"{key} needs a value for each of the components of sensor {own!r}."
                        )
    scans = [scan_count(spec, sensor) for sensor in spec.sensors.values()]
    points = sum(
        count * (targets + own.clutter) for count, own in zip(scans, spec.sensors.values(), strict=True)
    )
    if min(scans) == 0:
        raise GatingError("a sensor's first_scan or offset is past the duration, so it never scans.")
    if sum(scans) > _MOST_SCANS or points > _MOST_POINTS:
        raise GatingError(
            f"a run is limited to {_MOST_SCANS:,} scans and {_MOST_POINTS:,} detections. Shorten it."
        )
    scenario = Scenario(name, model, in_radians(spec, model), spec)
    sensing_of(model, view={key: own.field_of_view for key, own in scenario._spec.sensors.items()})
    if spec.tracker is not None:
        with within("[tracker]"):
            if spec.prior or spec.targets[0].inputs:
                raise GatingError(
                    "a tracker takes no [prior] or inputs. Those are for one target, with no clutter."
                )
            Tracker(model, **scenario._tracker_arguments())
    elif targets > 1 or any(sensor.clutter for sensor in spec.sensors.values()):
        raise GatingError("several targets, or clutter, need a [tracker] table.")
    scenario.filters  # noqa: B018  (a fault in one is found now)
    return scenario


def shipped() -> dict[str, Path]:
    """The scenarios that come with the package."""
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package. In a checkout it lies beside it, and cannot be imported.
    home = package if (package / "scenarios").is_dir() else package.parent
    return {path.stem: path for path in sorted((home / "scenarios").glob("*.toml"))}


def load_scenario(name_or_path: str | os.PathLike[str]) -> Scenario:
    """Read a scenario from a TOML file, or one that comes with the package by its name.

    A model file gives a scenario of one target that moves, and is measured, as the model says.

    Returns
    -------
    Scenario
        With ``.model``, ``.simulate(rng)`` and ``.run(simulation)``.
    """
    return scenario_of(name_or_path)


def scenario_of(
    name_or_path: str | os.PathLike[str],
    model: Path | None = None,
    duration: float | None = None,
    period: float | None = None,
) -> Scenario:
    """With ``model``, that file's motion and sensors replace the scenario's."""
    path, names = Path(name_or_path), shipped()
    if not path.is_file() and not path.suffix:
        if str(path) not in names:
            near = "".join(
                f" Did you mean {own!r}?" for own in difflib.get_close_matches(str(path), names, 1)
            )
            raise GatingError(
                f"There is no scenario {str(path)!r}.{near} Give a file, or one of {listed([*names], 20)}."
            )
        path = names[str(path)]
    data = read_data(path, ScenarioFile)
    with within(path):
        if model is None and not data.keys() & (
            ScenarioFile.model_fields.keys() - ModelFile.model_fields.keys()
        ):
            return built(path.stem, lone_target(validate(data, ModelFile), duration, period))
        if period is not None:
            raise GatingError("--period is for a model file alone. A scenario gives each sensor its own.")
        scene = built(
            path.stem, validate(data | ({} if duration is None else {"duration": duration}), ScenarioFile)
        )
    if model is None:
        return scene
    spec = read_document(model, ModelFile)
    with within(model):
        return built(scene.name, recast(scene._spec, scene.model, spec))
