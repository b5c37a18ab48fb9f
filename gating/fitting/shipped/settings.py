"""A user's parameters, by their own names."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gating._base.arguments import Floats, real
from gating._base.printing import listed
from gating.errors import GatingError

_LOG_STEP, _LINEAR_STEP = 0.1, 0.01
"""For differences: wide enough to outlast a program's rounding. The second is a share of the range."""
_FALL, _RISE, _RANGE = (
    0.1,
    100.0,
    1e9,
)  # the least and the greatest factor in one step, and the greatest in all


@dataclass(frozen=True, eq=False)
class Settings:
    """A step δ adds δ to a linear parameter. It scales a positive one by √(1 + 2δ), so that S is near linear in δ."""

    names: tuple[str, ...]
    start: Floats
    low: Floats
    high: Floats
    positive: Any
    guarded: Any
    """The positive ones for which the user gave no lower bound."""

    @classmethod
    def of(cls, starts: Any, bounds: Mapping[str, Any] | None) -> Settings:
        if not isinstance(starts, Mapping) or not starts or not all(isinstance(own, str) for own in starts):
            raise GatingError(
                'To tune a function, give its parameters as a dict of starts, such as {"gyro": 1e-4}.'
            )
        if unknown := [name for name in bounds or () if name not in starts]:
            raise GatingError(f"bounds has {unknown[0]!r}, but the parameters are {listed([*starts], 20)}.")
        rows = []
        for name, given in starts.items():
            start, pair = real(given, f"the start of {name}"), (bounds or {}).get(name, (None, None))
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise GatingError(
                    f"bounds[{name!r}] must be (low, high), with None for no bound, got {pair!r}."
                )
            low, high = (
                far if own in (None, far) else real(own, f"bounds[{name!r}]")
                for own, far in zip(pair, (-math.inf, math.inf), strict=True)
            )
            if not (low <= start <= high and low < high):
                raise GatingError(
                    f"{name} starts at {start:g}, which must lie within its bounds, {low:g} to {high:g}."
                )
            if positive := start > 0 and (pair[0] is None or low > 0):
                low, high = max(low, start / _RANGE), min(high, start * _RANGE)
            rows.append((start, low, high, positive, positive and pair[0] is None))
        return cls(tuple(starts), *map(np.array, zip(*rows, strict=True)))

    def floored(self) -> Settings:
        return replace(self, low=np.where(self.guarded, self.start, self.low))

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, values.tolist(), strict=True))

    @property
    def span(self) -> Floats:
        """The size of a linear parameter: its range or, if that has no end, that of its start or bound."""
        ends = np.nan_to_num(abs(np.array([self.start, self.low, self.high])), posinf=0).max(axis=0)
        return np.where(
            np.isfinite(self.high - self.low), self.high - self.low, np.where(ends > 0, ends, 1.0)
        )

    def moved(self, values: Floats, step: Floats) -> Floats:
        """Rounded, so that the values which are written are those that were run."""
        new = np.where(self.positive, values * np.sqrt(np.maximum(1 + 2 * step, 0)), values + step)
        rounded = [float(f"{own:.{6 if log else 10}g}") for own, log in zip(new, self.positive, strict=True)]
        return np.where(step == 0, values, np.clip(rounded, self.low, self.high))

    def step(self, values: Floats, to: Floats) -> Floats:
        ratio = np.divide(to, values, out=np.ones(len(values)), where=self.positive)
        return np.where(self.positive, (ratio**2 - 1) / 2, to - values)

    def room(self, values: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest step."""
        low = np.maximum(self.low, np.where(self.positive, values * _FALL, values - self.span))
        high = np.minimum(self.high, np.where(self.positive, values * _RISE, values + self.span))
        return self.step(values, low), self.step(values, high)

    def nudged(self, values: Floats, index: int, far: bool = False) -> Floats:
        """With one parameter moved, up if there is more room that way than it needs. ``far`` is for a faint one."""
        size = (
            (_RISE**2 if far else _LOG_STEP)
            if self.positive[index]
            else self.span[index] * (_LINEAR_STEP * 30**far)
        )
        down, up = (own[index] for own in self.room(values))
        step = min(size, up) if up >= min(size, -down) else max(-size, down)
        return self.moved(values, np.eye(len(values))[index] * step)
