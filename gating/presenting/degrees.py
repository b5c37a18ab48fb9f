"""A fit in the units of a model file that gives some sensors' angles in degrees. The model itself holds radians."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gating._base.arguments import Floats
from gating.models.model import Model

Radians = Mapping[str, Floats]
"""For each sensor in degrees, what takes a row of its values to the model's units."""


def as_written(model: Model, radians: Radians) -> Model:
    """With its sensors' noise and errors in degrees. It is for printing, and must not be run."""
    sensors = dict(model.sensors)
    for name, units in radians.items():
        own = sensors[name]
        wander = own.wander and replace(own.wander, std=own.wander.std / units)
        sensors[name] = own._with(
            cov=own.cov / np.outer(units, units), offset=own.offset / units, wander=wander
        )
    return model._with(model.motion, sensors)


def angular(model: Model, radians: Radians, kinds: Mapping[str, str]) -> dict[str, float]:
    """Those of these parameters that are angles or their squares, with what takes each from degrees."""
    found: dict[str, float] = {}
    for name, units in radians.items():
        for component, unit in zip(model.sensors[name]._component_names(model.motion), units, strict=True):
            found |= {f"R[{name}][{component}]": unit**2, f"offset[{name}][{component}]": unit}
        if not np.ptp(units):
            found |= {f"offset[{name}]": units[0], f"wander[{name}][std]": units[0]}
    return {
        name: float(unit)
        for name, unit in found.items()
        if unit != 1 and kinds.get(name, "factor") != "factor"
    }
