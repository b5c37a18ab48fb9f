"""A scenario whose world and filter are those of a model file."""

from __future__ import annotations

from typing import Any

from gating._base.printing import listed
from gating.errors import GatingError
from gating.io.formats.documents import validate
from gating.io.formats.model_file import ModelFile
from gating.io.formats.model_writer import carry_beliefs, motion_table, sensor_table
from gating.models import Model
from gating.simulation.schema import SCANNING, Filter, ScenarioFile

_SCANS = 1000
_AWAY = 1000.0
"""With no prior, the target starts at this x, clear of a sensor at the origin."""
_SPEED = 5.0
"""And it moves, so that it has a heading."""


def _tables(spec: ModelFile, model: Model) -> dict[str, Any]:
    """The model as a scenario writes it: in radians, with no columns, and with each offset as a list."""
    sensors = {name: sensor_table(sensor, model, None) for name, sensor in model.sensors.items()}
    for name, table in sensors.items():
        if isinstance(table.get("offset"), float):
            table["offset"] = [table["offset"]] * len(model.sensors[name].cov)
    gate = {"gate": spec.gate.model_dump(exclude_unset=True)} if spec.gate else {}
    motion = motion_table(model.motion, {})
    return {"method": model.method, "margin": model.margin, "motion": motion, "sensors": sensors, **gate}


def lone_target(spec: ModelFile, duration: float | None, period: float | None) -> ScenarioFile:
    """One target, which every sensor sees at every scan."""
    model, period = spec.build_model(), 1.0 if period is None else period
    if spec.controls or any(sensor.place_columns for sensor in spec.sensors.values()):
        raise GatingError(
            "this model reads inputs or places from a table. Give it a scenario that has them: "
            "gating simulate SCENARIO --model FILE."
        )
    tables, names = _tables(spec, model), model.motion._state_names()
    for table in tables["sensors"].values():
        table["period"] = period
    state = [{"x": _AWAY, "vx": _SPEED, "speed": _SPEED}.get(name, 0.0) for name in names]
    if (prior := spec.build_prior(model)) and spec.prior:
        state, tables["prior"] = prior.mean[: len(names)].tolist(), spec.prior.model_dump(exclude_unset=True)
    duration = _SCANS * period if duration is None else duration
    return validate({**tables, "duration": duration, "targets": [{"state": state}]}, ScenarioFile)


def _restate(sections: dict[str, Any], old: Model, model: Model) -> None:
    """Put the targets, the prior and the birth over another model's states."""
    known, wanted = old.motion._state_names(), model.motion._state_names()
    if not (set(known) <= set(wanted) or set(wanted) <= set(known)):
        raise GatingError(
            f"the scenario's state is {listed(known, 20)}, but the model's is {listed(wanted, 20)}."
        )
    for target in sections["targets"]:
        for key in target.keys() & {"state", "spread"}:
            values = dict(zip(known, target[key], strict=True))
            target[key] = [values.get(name, 0.0) for name in wanted]
    carry_beliefs(sections, old, model)


def with_filter(scene: ScenarioFile, old: Model, own: Filter) -> ScenarioFile:
    """The scenario as a named filter believes it to be."""
    sections = scene.model_dump(exclude_unset=True, exclude={"filters"})
    sections |= own.model_dump(exclude_unset=True, exclude={"sensors", "tracker"})
    for name, noise in own.sensors.items():
        old._index(name)
        table, given = (
            sections["sensors"][list(old.sensors)[old._index(name)]],
            noise.model_dump(exclude_unset=True),
        )
        table |= dict.fromkeys(("std", "cov") if given.keys() & {"std", "cov"} else ()) | given
    if own.tracker:
        sections["tracker"] = sections.get("tracker", {}) | own.tracker
    if own.motion is not None:
        _restate(sections, old, own.motion.with_sensors(scene.sensors, scene.method, 1.0))
    return validate(sections, ScenarioFile)


def recast(scene: ScenarioFile, old: Model, spec: ModelFile) -> ScenarioFile:
    """The scenario's targets, scans and faults, with the file's motion and sensors."""
    model, sections = (
        spec.build_model(),
        scene.model_dump(exclude_unset=True, exclude={"expected", "description", "filters"}),
    )
    tables = _tables(spec, model)
    if len(model.sensors) == len(scene.sensors) == 1:
        tables["sensors"] = dict(zip(scene.sensors, tables["sensors"].values(), strict=True))
    if {name: own["type"] for name, own in tables["sensors"].items()} != {
        name: own.type for name, own in scene.sensors.items()
    }:
        theirs = listed([f"{name} ({own.type})" for name, own in scene.sensors.items()], 20)
        raise GatingError(f"the model needs the scenario's sensors: {theirs}.")
    for name, table in tables["sensors"].items():
        table |= {key: value for key, value in sections["sensors"][name].items() if key in SCANNING}
        table["first_scan"] = scene.sensors[name].start
        if "places" in table:
            table.pop("at", None)
        if "velocity" in table and "at" in sections["sensors"][name]:
            table["at"] = sections["sensors"][name]["at"]
    _restate(sections, old, model)
    return validate(sections | tables, ScenarioFile)
