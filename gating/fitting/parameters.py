"""Free parameters, laid end to end in one vector θ, and what a fit reports of each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gating._base.arguments import Floats, real
from gating._base.printing import listed
from gating.errors import GatingError
from gating.models.parameters import Block, Covariance


@dataclass(frozen=True)
class Parameter:
    """A fitted value and its confidence interval.

    ``kind`` is ``"factor"`` (on the starting value), ``"variance"``, ``"correlation"``, a sensor error's
    ``"seconds"``, ``"offset"``, ``"scale"`` or ``"std"``, or the ``"probability"`` and ``"density"`` of a
    fit in clutter. A share of outliers is a ``"probability"``, and a mode's is ``"odds"`` against the first
    mode. The interval may be computed when it is first read.
    """

    value: float
    interval: tuple[float, float]
    kind: str

    @classmethod
    def _deferred(cls, value: float, find: Callable[[], tuple[float, float]], kind: str) -> Parameter:
        parameter = object.__new__(cls)
        vars(parameter).update(value=value, _find=find, kind=kind)
        return parameter

    if not TYPE_CHECKING:  # or every misspelt attribute would pass

        def __getattribute__(self, name: str) -> Any:
            state = super().__getattribute__("__dict__")
            if name in ("interval", "__dict__") and (find := state.get("_find")):
                state["interval"] = find()
                state.pop("_find", None)
            return super().__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        return {"value": self.value, "interval": self.interval, "kind": self.kind}


class Parameters:
    """θ = 0 is the start. ``bounds`` are by name, in the parameters' own units."""

    def __init__(self, blocks: Iterable[Block], bounds: Mapping[str, Any] | None = None) -> None:
        self.blocks = list(blocks)
        edges = np.cumsum([0, *(len(block.names) for block in self.blocks)]).tolist()
        self.parts = [
            (block, slice(*span)) for block, span in zip(self.blocks, itertools.pairwise(edges), strict=True)
        ]
        self.names = [name for block in self.blocks for name in block.names]
        self.owners = [block.sensor for block in self.blocks for _ in block.names]
        self.kinds = [kind for block in self.blocks for kind in block.kinds]
        self.is_variance = np.array([i < b.variances for b in self.blocks for i in range(len(b.names))])
        self.is_r = self.is_variance & [
            isinstance(b, Covariance) and b.sensor is not None for b in self.blocks for _ in b.names
        ]
        self.bounds = np.vstack([block.bounds for block in self.blocks])
        self.limited = np.zeros(self.bounds.shape, bool)
        """Which of the bounds are the caller's."""
        self.limits = np.tile([-math.inf, math.inf], (len(self.names), 1))
        """The caller's bounds in the parameters' own units."""
        self.floored = np.zeros(len(self.names), bool)
        """Which of the lower bounds come from a sensor's stated accuracy."""
        self.powers = np.array([power for block in self.blocks for power in block.powers])
        for name, pair in (bounds or {}).items():
            self._limit(name, pair)

    def _limit(self, name: str, pair: Any) -> None:
        """A name without its last part bounds every parameter that it begins."""
        places = [
            (b, part.start, i)
            for b, part in self.parts
            for i, own in enumerate(b.names)
            if own == name or own.startswith(f"{name}[")
        ]
        if not places:
            raise GatingError(
                f"bounds has {name!r}, which is not being fitted. Those are {listed(self.names, 20)}."
            )
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise GatingError(f"bounds[{name!r}] must be (low, high), with None for no bound, got {pair!r}.")
        for block, start, i in places:
            for side, value in enumerate(pair):
                if value is None or value == (-math.inf, math.inf)[side]:
                    continue
                if (theta := block.theta_for(i, real(value, f"bounds[{name!r}]"))) is None:
                    raise GatingError(
                        f"{block.names[i]} moves with other correlations, and cannot be bounded alone."
                    )
                if side or theta > -math.inf:
                    self.bounds[start + i, side], self.limited[start + i, side] = theta, True
                    self.limits[start + i, side] = value
            low, high = self.bounds[start + i]
            if (low > high and self.limited[start + i].all()) or high == -math.inf:
                raise GatingError(f"bounds[{name!r}] leaves no value: {pair}.")
            if low > high:
                self.bounds[start + i] = low if self.limited[start + i, 0] else high

    @property
    def origin(self) -> Floats:
        """The θ nearest the start that is within the bounds."""
        return np.asarray(np.clip(0.0, *self.bounds.T))

    def directions(self) -> list[Floats]:
        """Ways in which a start is often far off: every variance, every R, a block's, and a single parameter."""
        single = np.eye(len(self.names))
        blocks = [single[part].sum(axis=0) * self.is_variance for _, part in self.parts]
        alone = single[np.not_equal(self.kinds, "correlation")]
        ways = (self.is_variance * 1.0, blocks[0] * (self.blocks[0].sensor is None), self.is_r * 1.0)
        return list({tuple(d): d for d in (*ways, *blocks, *alone) if d.any()}.values())

    def values(self, theta: Floats) -> Floats:
        return np.concatenate([block.values(theta[part]) for block, part in self.parts])

    def block_of(self, index: int) -> tuple[Block, int]:
        """The block that a parameter lies in, and its place there."""
        return next((block, index - part.start) for block, part in self.parts if index < part.stop)
