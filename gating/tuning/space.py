"""The parameters that are free, laid end to end in one vector θ."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import Floats, one_of, real
from gating._base.printing import listed
from gating.errors import GatingError
from gating.models.model import Model
from gating.models.parameters import Block, Covariance
from gating.models.sensors.settings import KINDS, Pace, settings, with_first_guess

MODES = ("fixed", "scale", "diagonal", "full")


class Freedom(NamedTuple):
    """What may be fitted, as `tune` is told it."""

    Q: str
    R: str | Mapping[str, str]
    free: Iterable[str] = ()
    bounds: Mapping[str, Any] | None = None

    @classmethod
    def scaled(cls, model: Model) -> Freedom:
        """One factor for each of Q and R that is not 0."""
        modes = {name: "scale" if sensor.cov.any() else "fixed" for name, sensor in model.sensors.items()}
        return cls("scale" if model.motion._parameters()[0].start.any() else "fixed", modes)


def _covariances(model: Model, Q: str, R: str | Mapping[str, str]) -> list[Covariance]:
    one_of(Q, "Q", MODES)
    modes = dict.fromkeys(model.sensors, "scale" if isinstance(R, Mapping) else R)
    for name, mode in R.items() if isinstance(R, Mapping) else ():
        model._index(name)
        modes[name] = mode
    blocks = [replace(block, mode=Q) for block in model.motion._parameters()]
    if any(block.relative for block in blocks) and Q == "full":
        raise GatingError('This Q is a function, so it can be tuned only as "scale" or "diagonal".')
    for name, sensor in model.sensors.items():
        one_of(modes[name], "R", MODES)
        blocks.append(
            replace(sensor._parameters(model.motion)[0], name=f"R[{name}]", sensor=name, mode=modes[name])
        )
    for block in blocks:
        if block.mode != "fixed" and not block.start.any():
            raise GatingError(
                f'{block.name} is 0. Start it from any positive guess, or leave it "fixed" '
                f"(on the command line, --fit-{block.name[0].lower()} fixed)."
            )
    return [block for block in blocks if block.mode != "fixed"]


def _settings(model: Model, free: Iterable[str], paces: Mapping[str, Pace]) -> tuple[Model, list[Block]]:
    """The model with a first guess of each error that is to be fitted, and the settings that are named.

    A bare kind stands for every sensor's.
    """
    sensors, found = dict(model.sensors), dict[str, Block]()
    for item in [free] if isinstance(free, str) else free:
        if modal := [
            own for own in model.motion._settings() if item in (own.name, own.name.partition("[")[0])
        ]:
            found |= {setting.name: setting for setting in modal}
            continue
        kind = str(item).partition("[")[0]
        owners = [name for name in sensors if item == kind or str(item).startswith(f"{kind}[{name}]")]
        if kind not in KINDS or not owners:
            modal_names = [own.name for own in model.motion._settings()]
            raise GatingError(
                f"free has {item!r}. Give one of {listed(KINDS, 20)} with a sensor, "
                f"as in 'delay[{next(iter(sensors))}]'. "
                f"The sensors are {listed([*sensors], 20)}."
                + (f" The modes have {listed(modal_names, 20)}." if modal_names else "")
            )
        for name in owners:
            if name not in paces:
                raise GatingError(
                    f"{item} cannot be fitted: that needs rows of {name!r} at two times or more."
                )
            sensors[name] = with_first_guess(sensors[name], kind, paces[name])
            own = settings(
                sensors[name], name, kind, sensors[name]._component_names(model.motion), paces[name]
            )
            if not (named := [setting for setting in own if setting.name.startswith(item)]):
                raise GatingError(
                    f"free has {item!r}, but there is only {listed([one.name for one in own], 20)}."
                )
            found |= {setting.name: setting for setting in named}
    return model._with(model.motion, sensors), list(found.values())


class Space:
    """``given`` is the caller's model, and ``start`` the one at θ = 0."""

    def __init__(
        self, model: Model, freedom: Freedom, paces: Mapping[str, Pace], more: Iterable[Block] = ()
    ) -> None:
        self.given, (self.start, own) = model, _settings(model, freedom.free, paces)
        self.blocks = [*_covariances(model, freedom.Q, freedom.R), *own, *more]
        if not self.blocks:
            raise GatingError(
                'Q and R are all "fixed", so there is nothing to tune. Use check to judge them.'
            )
        edges = np.cumsum([0, *(len(block.names) for block in self.blocks)]).tolist()
        self.parts = [
            (block, slice(*span)) for block, span in zip(self.blocks, itertools.pairwise(edges), strict=True)
        ]
        self.names = [name for block in self.blocks for name in block.names]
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
        for name, pair in (freedom.bounds or {}).items():
            self._limit(name, pair)
        self._owned: dict[Any, list[tuple[Block, slice]]] = {}
        for block, part in self.parts:
            self._owned.setdefault(block.sensor, []).append((block, part))
        self._owners = [block.sensor for block in self.blocks for _ in block.names]
        self._given: dict[Any, Any] = {None: self.start.motion, **self.start.sensors}
        self._built = np.full(len(self.names), math.nan), self._given
        """The last θ, and the model's parts at it."""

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

    def above(self, floors: Mapping[str, Floats]) -> Space:
        """With each component of R kept above so many times its start, unless the caller gave it a least value."""
        twin = copy.copy(self)
        twin.bounds, twin.limited = self.bounds.copy(), self.limited.copy()
        twin.limits, twin.floored = self.limits.copy(), self.floored.copy()
        for block, part in self.parts:
            if not isinstance(block, Covariance) or block.sensor is None:
                continue
            own, starts = floors[block.sensor], block.values(np.zeros(len(block.names)))
            for k, floor in enumerate([own.max()] if block.mode == "scale" else own[block._free]):
                low, high = self.bounds[i := part.start + k]
                if floor > 0 and not self.limited[i, 0] and (theta := min(math.log(floor), high)) > low:
                    twin.bounds[i, 0], twin.limits[i, 0] = theta, starts[k] * math.exp(theta)
                    twin.limited[i, 0] = twin.floored[i] = True
        return twin

    @property
    def takes_margin(self) -> bool:
        """Whether every noise may grow: none is fixed or bounded."""
        free = {block.sensor for block in self.blocks if isinstance(block, Covariance)}
        scaled = Freedom.scaled(self.start)
        assert isinstance(scaled.R, Mapping)
        noisy = {name for name, mode in [(None, scaled.Q), *scaled.R.items()] if mode != "fixed"}
        return noisy <= free and not self.limited[self.powers > 0].any()

    @property
    def origin(self) -> Floats:
        """The θ nearest the start that is within the bounds."""
        return np.asarray(np.clip(0.0, *self.bounds.T))

    @property
    def frees_all_noise(self) -> bool:
        """Whether θ + c multiplies every noise of the model by exp c."""
        noisy = {None, *self.start.sensors}
        steady = not self.start._wanders() and not any(own.jitter for own in self.start.sensors.values())
        return steady and noisy == {block.sensor for block in self.blocks if isinstance(block, Covariance)}

    def directions(self) -> list[Floats]:
        """Ways in which a start is often far off: every variance, every R, a block's, and a single parameter."""
        single = np.eye(len(self.names))
        blocks = [single[part].sum(axis=0) * self.is_variance for _, part in self.parts]
        alone = single[np.not_equal(self.kinds, "correlation")]
        ways = (self.is_variance * 1.0, blocks[0] * (self.blocks[0].sensor is None), self.is_r * 1.0)
        return list({tuple(d): d for d in (*ways, *blocks, *alone) if d.any()}.values())

    def values(self, theta: Floats) -> Floats:
        return np.concatenate([block.values(theta[part]) for block, part in self.parts])

    def model(self, theta: Floats) -> Model:
        """The model at θ. A part whose parameters have not moved is the same object as last time."""
        theta, (last, parts) = np.array(theta[: len(self.names)], float), self._built
        parts = dict(parts)
        for owner in dict.fromkeys(self._owners[i] for i in np.flatnonzero(theta != last).tolist()):
            parts[owner] = self._given[owner]
            for block, part in self._owned[owner]:
                parts[owner] = parts[owner]._with(**block.attributes(parts[owner], theta[part]))
        self._built, sensors = (theta, parts), dict(parts)
        return self.start._with(sensors.pop(None), sensors)
