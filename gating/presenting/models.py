"""A model in plain words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gating._base.arguments import Floats
from gating._base.printing import number, percent
from gating.fitting.extensions.modes import KINDS, level
from gating.models.model import Model
from gating.models.motions.switching import Switching
from gating.presenting.noise import figures, std_of

_PHRASES = {"rest": "at rest", "straight": "going straight"}


def duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 180 else ("s", 1)
    return f"{number(seconds / size, 2)} {unit}"


def _noise(motion: Any, given: Any) -> list[str]:
    if callable(getattr(motion, "Q", None)) or "Q" in motion._noise_keys:
        return [f"Q is ×{number(level(motion) / level(given), 2)} of yours"] if level(given) else []
    return [f"{key} = {figures(getattr(motion, key))}" for key in motion._noise_keys]


def _sensor(name: str, sensor: Any, own_noise: Floats | None, by_mode: bool) -> str:
    said = [std_of(sensor, own_noise)] * (own_noise is not None or not by_mode)
    if outliers := sensor.outliers:
        said.append(
            f"{percent(outliers.share)} of readings are outliers, {number(outliers.factor**0.5, 2)} times as far off"
        )
    if sensor.jitter:
        said.append(f"time stamps are off by about {duration(sensor.jitter)}")
    if wander := sensor.wander:
        said.append(f"it wanders by {figures(wander.std)} over about {duration(wander.tau)}")
    if (mount := getattr(sensor, "mount", None)) is not None:
        said.append(f"it is mounted {number(mount[0])} forward and {number(mount[1])} to the left")
    if getattr(sensor, "compass", False) and sensor._type == "heading":
        said.append("it runs clockwise from north")
    if sensor.delay:
        said.append(f"it is {number(abs(sensor.delay))} s {'late' if sensor.delay > 0 else 'early'}")
    if np.any(sensor.offset):
        said.append(f"it has an offset of {figures(sensor.offset)}")
    return f"{name}: {'; '.join(said)}." if said else ""


def sentences(model: Model, given: Model, own_noise: Mapping[str, Floats]) -> tuple[str, ...]:
    """One for each mode, and one for each sensor."""
    motion, said = model.motion, []
    first = given.motion.motions[0] if isinstance(given.motion, Switching) else given.motion
    by_mode = isinstance(motion, Switching) and bool(np.ptp(motion.sensor_scale))
    if isinstance(motion, Switching):
        rows = zip(
            motion._labels, motion.motions, motion.share, motion._stays(), motion.sensor_scale, strict=True
        )
        for label, mode, share, stay, scale in rows:
            noise = _noise(mode, first)
            if by_mode and len(model.sensors) == 1 and not own_noise:
                noise.append(
                    f"std = {figures(np.sqrt(scale * next(iter(model.sensors.values())).cov.diagonal()))}"
                )
            elif by_mode:
                noise.append(f"R ×{number(scale, 2)}")
            spell = duration(stay) if motion.transition is None else f"{number(stay, 2)} steps"
            what = _PHRASES.get(label, label.replace("_", ", "))
            said.append(
                f"{what[:1].upper()}{what[1:]} {percent(share)} of the time, for about {spell} at a stretch: "
                f"{', '.join(noise)}."
            )
    else:
        kind = KINDS[type(motion)][0].capitalize() if type(motion) in KINDS else type(motion).__name__
        said.append(f"{kind}: {', '.join(_noise(motion, first)) or 'no process noise'}.")
    for name, sensor in model.sensors.items():
        label = name if len(model.sensors) > 1 else "The sensor"
        said.append(_sensor(label, sensor, own_noise.get(name), by_mode and len(model.sensors) == 1))
    return tuple(filter(None, said))
