"""A factor on each component of a reading."""

from __future__ import annotations

from gating._base.arguments import Floats
from gating.fitting.extensions.extension import (
    Scope,
)
from gating.fitting.extensions.offset import Offset
from gating.models.model import Model

_PER_CENT, _LOST = (
    0.01,
    30.0,
)  # a step of 1 in θ, and the standard error in such steps that leaves a scale open


class Scale(Offset, name="scale"):
    order = 60
    _what, _against = "a scale of {}", "measurement"

    def _range(self, start: float, variance: float) -> tuple[float, tuple[float, float], float]:
        low, high = sorted([start / 100, start * 100])
        return abs(start) * _PER_CENT, (low, high), _LOST

    def steps(self, std: Floats, size: Floats) -> Floats:
        return std / size

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        return []
