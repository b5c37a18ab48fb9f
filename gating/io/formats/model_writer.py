"""Write a model file: a model, with the columns and other tables of the file that was read."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w
from scipy.linalg import block_diag

from gating._base import covariance
from gating._base.printing import listed
from gating.errors import GatingError
from gating.io.formats.model_file import ModelFile, SensorColumns
from gating.io.formats.schemas import SWITCHING, unstated_std
from gating.models import Model
from gating.models.motions.base import BaseMotion
from gating.models.motions.switching import Switching
from gating.models.part import Part, registered
from gating.models.sensors.base import BaseSensor

_OF_THE_SENSOR = {"type", "std", "cov", "delay", "offset", "scale", "wander", "outliers", "jitter"}
"""The keys of a sensor's table that come from the model. The rest describe the data."""


def _plain(values: Any) -> Any:
    """One number where all are equal."""
    array = np.asarray(values)
    return float(array.flat[0]) if array.ndim < 2 and not np.ptp(array) else array.tolist()


def _part(part: Any, base: type[Part], stated: Mapping[str, Any]) -> dict[str, Any]:
    """Its type and its arguments. One at its default is written only if the file stated it."""
    if registered(base).get(part._type) is not type(part):
        raise GatingError(
            f"A {type(part).__name__} is made in Python, and cannot be written in a model file."
        )
    defaults = {key: own.default for key, own in inspect.signature(type(part)).parameters.items()}
    defaults["ndim"] = 2
    section = {"type": part._type}
    for key in part._keys:
        if callable(value := getattr(part, key)):
            raise GatingError(f"{key} is a function, and cannot be written in a model file.")
        if value is not None and (key in stated or not np.array_equal(value, defaults[key])):
            noise = key in getattr(part, "_noise_keys", ())
            section[key] = _plain(value) if noise else np.asarray(value).tolist()
    return section


def motion_table(motion: Any, stated: Mapping[str, Any]) -> dict[str, Any]:
    """``[motion]``, given the one that the file had."""
    if not isinstance(motion, Switching):
        return _part(motion, BaseMotion, stated)
    section: dict[str, Any] = {"type": SWITCHING}
    if motion.transition is None:
        section |= {"dwell": _plain(motion.dwell), "share": motion.share.tolist()}
    else:
        section["transition"] = motion.transition.tolist()
    if (motion.sensor_scale != 1).any():
        section["sensor_scale"] = _plain(motion.sensor_scale)
    section["modes"] = {
        label: _part(mode, BaseMotion, stated.get("modes", {}).get(label, {}))
        for label, mode in zip(motion._labels, motion.motions, strict=True)
    }
    return section


def sensor_table(sensor: Any, model: Model, own: SensorColumns | None) -> dict[str, Any]:
    """``[sensors.NAME]``, with the columns and the units of the one that the file had."""
    stated = own.model_dump(exclude_unset=True, exclude_none=True) if own else {}
    section = _part(sensor, BaseSensor, stated)
    section |= {
        key: value
        for key, value in stated.items()
        if key in SensorColumns.model_fields.keys() - _OF_THE_SENSOR
    }
    units = own.to_radians(sensor, model.motion) if own else np.ones(len(sensor.cov))

    def by_component(values: Any) -> Any:
        return (values / units).tolist() if section.get("degrees") else _plain(values)

    if np.array_equal(sensor.cov, np.diag(sensor.cov.diagonal())):
        section["std"] = by_component(np.sqrt(sensor.cov.diagonal()))
    else:
        section["cov"] = (sensor.cov / np.outer(units, units)).tolist()
    if section.get("std_columns"):
        section["row_scale"] = sensor.row_scale
    for key, value in sensor._errors().items():
        if key == "wander":
            section[key] = {"std": by_component(value.std), "tau": value.tau}
        elif key == "outliers":
            section[key] = {"share": float(value.share), "factor": float(value.factor)}
        elif key not in sensor._keys:
            section[key] = by_component(value) if key == "offset" else _plain(value)
    return section


def _widened(
    section: dict[str, Any], known: tuple[str, ...], wanted: tuple[str, ...]
) -> dict[str, Any] | None:
    """With a turn rate or accelerations, which start at 0. None if other states are new."""
    old = covariance.expand(
        section["cov"] if "cov" in section else np.square(section["std"]), "cov", len(known)
    )
    squares = np.square(section["mean"]) + old.diagonal()
    speed = float(np.sqrt(max((squares[i] for i, name in enumerate(known) if name[0] == "v"), default=0.0)))
    added = {name: unstated_std(name, speed) for name in wanted if name not in known}
    if None in added.values():
        return None
    order = [[*known, *added].index(name) for name in wanted]
    mean = np.r_[section["mean"], np.zeros(len(added))][order].tolist()
    cov = block_diag(old, np.diag(np.square(np.array([*added.values()], float))))[np.ix_(order, order)]
    if "cov" in section:
        return {"mean": mean, "cov": cov.tolist()}
    return {"mean": mean, "std": np.sqrt(cov.diagonal()).tolist()}


def carried(section: dict[str, Any], old: Model, new: Model) -> dict[str, Any] | None:
    """A prior or a birth over the new model's states, or None if it does not cover them."""
    known, wanted = old.state_names[: len(section["mean"])], new.motion._state_names()
    if known in (wanted, new.state_names):
        return section
    if not set(wanted) <= set(known):
        return _widened(section, known, wanted)
    kept = [known.index(name) for name in wanted]
    return {
        key: np.asarray(value)[np.ix_(*[kept] * np.ndim(value))].tolist() for key, value in section.items()
    }


def carry_beliefs(sections: dict[str, Any], old: Model, model: Model) -> str:
    """Put a file's prior and birth over the new states. Returns a comment for each that had to go."""
    remarks = ""
    for label, holder in (("prior", sections), ("tracker.birth", sections.get("tracker", {}))):
        if (key := label.rpartition(".")[2]) in holder:
            holder[key] = carried(holder[key], old, model)
            if holder[key] is None:
                del holder[key]
                states = listed(model.motion._state_names(), 20)
                remarks += f"# [{label}] was left out, since the state is now {states}.\n"
    return remarks


def model_text(spec: ModelFile, model: Model) -> str:
    """The text of a file that holds ``model``. A comment names any table of ``spec`` that no longer fits."""
    sections = spec.model_dump(exclude={"format", "margin"}, exclude_unset=True, exclude_none=True)
    if "method" in sections or model.method != "extended":
        sections["method"] = model.method
    if model.margin != 1:
        sections["margin"] = model.margin
    sections["motion"] = motion_table(model.motion, sections["motion"])
    sections["sensors"] = {
        name: sensor_table(sensor, model, spec.sensors.get(name)) for name, sensor in model.sensors.items()
    }
    remarks = carry_beliefs(sections, spec.build_model(), model)
    if not model.motion._input_names and sections.pop("controls", None):
        remarks += "# [controls] was left out, since this motion takes no input.\n"
    return remarks + tomli_w.dumps({"format": ModelFile.newest_format(), **sections})
