"""A model's noise and its sensors' errors, in plain words and as data."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from gating._base.arguments import Floats
from gating._base.data import as_json
from gating._base.printing import number, percent
from gating.models.model import Model
from gating.models.motions.switching import Switching

_UNITS = {
    **dict.fromkeys(("x", "y", "z", "range"), "m"),
    **dict.fromkeys(("vx", "vy", "vz", "speed", "range_rate"), "m/s"),
    **dict.fromkeys(("heading", "bearing"), "rad"),
    **dict.fromkeys(("omega", "turn_rate"), "rad/s"),
}


def figures(values: Any) -> str:
    each = [number(value) for value in np.ravel(values.diagonal() if np.ndim(values) == 2 else values)]
    return each[0] if len(set(each)) == 1 else f"({', '.join(each)})"


def _process(motion: Any) -> list[str]:
    return [f"{key} = {figures(getattr(motion, key))}" for key in motion._noise_keys if key != "Q"]


def _modes(motion: Switching) -> list[str]:
    parts, unit = [], "s" if motion.transition is None else "steps"
    for label, mode, share, stay, scale in zip(
        motion._labels, motion.motions, motion.share, motion._stays(), motion.sensor_scale, strict=True
    ):
        words = [f"{'mode ' * label.isdigit()}{label} {percent(share)} of the time", *_process(mode)]
        words += [f"R ×{number(scale)}"] * bool(scale != 1)
        parts.append(", ".join([*words, f"for about {number(stay, 2)} {unit} at a stretch"]))
    return parts


def _error(key: str, value: Any) -> str:
    if key == "wander":
        return f"wander = {figures(value.std)} over {number(value.tau)} s"
    if key == "outliers":
        return f"outliers in {percent(value.share)} of rows, with R ×{number(value.factor)}"
    return f"{key} = {figures(value)}" + " s" * (key in ("delay", "jitter"))


def std_of(sensor: Any, by_rows: Floats | None, unit: str = "") -> str:
    """What the filter uses. ``by_rows`` has the typical variances that the sensor's rows state, if they do."""
    if by_rows is None:
        return f"std = {figures(np.sqrt(sensor.cov.diagonal()))}{unit}"
    typical = figures(np.sqrt(by_rows * sensor.row_scale))
    return f"std = {typical}{unit} in a typical row (each row's own variance ×{number(sensor.row_scale)})"


def _unit(components: tuple[str, ...]) -> str:
    units = [_UNITS.get(name, "") for name in components]
    return f" {', '.join(units[: 1 if len(set(units)) == 1 else None])}" * all(units)


def noise_parts(
    model: Model, by_rows: Mapping[str, Floats], in_degrees: Container[str], in_si: Container[str]
) -> list[str]:
    """A phrase for the motion's noise or for each mode, and for each sensor's noise and errors."""
    parts = _modes(model.motion) if isinstance(model.motion, Switching) else _process(model.motion)
    for name, sensor in model.sensors.items():
        unit = _unit(sensor._component_names(model.motion)) * (name in in_si and name not in in_degrees)
        own = [std_of(sensor, by_rows.get(name), unit)]
        own += [_error(key, value) for key, value in sensor._errors().items()]
        own[0] += " (angles in degrees)" * (name in in_degrees)
        parts += [f"{name} " * (len(model.sensors) > 1) + part for part in own]
    return parts


def motion_data(motion: Any) -> dict[str, Any]:
    """Its noise, for `json.dumps`. A function is None."""
    if isinstance(motion, Switching):
        chain = {
            key: as_json(getattr(motion, key)) for key in ("dwell", "share", "transition", "sensor_scale")
        }
        return {"modes": dict(zip(motion._labels, map(motion_data, motion.motions), strict=True)), **chain}
    process = {name: getattr(motion, name) for name in motion._noise_keys}
    return {name: None if callable(value) else as_json(value) for name, value in process.items()}


def sensor_data(sensor: Any) -> dict[str, Any]:
    """Its R, and the errors that it has."""
    noise = {"cov": sensor.cov, "row_scale": sensor.row_scale}
    return {key: as_json(value) for key, value in (noise | sensor._errors()).items()}
