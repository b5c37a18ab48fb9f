"""A model and a gate, laid out for the driver."""

from __future__ import annotations

import math
from collections.abc import Container
from typing import Any

import numpy as np

from gating._base import chi2, covariance
from gating._base.arguments import Floats, instance
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.filtering.driver import Driver, Limits
from gating.filters import filter_for, seam
from gating.filters.seam import Belief, Row
from gating.gate import NEAR_MISS_TAIL, Gate
from gating.gaussian import Gaussian
from gating.innovations import Source
from gating.models.model import Model
from gating.models.part import Inputs
from gating.models.sensor_errors import with_errors, with_wander

_SIZED_STATES, _SIZED_WIDTH = 16, 6
"""Beyond these, code for one size is no faster."""
_NOISE = frozenset({"std", "cov", "row_scale", "outliers"})

FAILURES = {
    seam.SINGULAR: "S is singular: a component has no noise, and the state has no uncertainty along it. "
    "Give that component or Q some variance.",
    seam.OVERFLOW: "the residual or S is not finite. Look for an infinite or huge value, an unstable F, "
    "or a function of yours that returns NaN. A gate rejects a huge value.",
    seam.UNUSABLE: "the value is too large to be a measurement, and cannot start the state.",
    seam.UNDEFINED: "the sensor has no Jacobian at this state, as for a bearing at range 0 or a heading at rest.",
    seam.TOO_EARLY: "this measurement cannot start the state, because it cannot be turned into a position. "
    "Give prior=Gaussian(mean, cov).",
}


def _limits(gate: Gate | None, n: int, m: int, sensors: int) -> Limits:
    limits, dof = Limits(n, m), np.arange(1, m + 1)
    limits.streaks, limits.threshold[1:] = np.zeros(sensors), np.inf if gate is None else gate._limit(dof)
    if gate is not None:
        limits.per_axis, limits.recover_after = gate._sigmas is not None, gate.recover_after or 0
        if gate.on_reject == "inflate":
            limits.near_miss[1:], limits.inflation[1:] = chi2.isf(NEAR_MISS_TAIL, dof), gate._inflation(dof)
    return limits


def _only_noise_differs(old: object, new: object) -> bool:
    """Of two sensors. If so, h need not be built again."""
    before = vars(old)
    return all(key in _NOISE or before.get(key) is value for key, value in vars(new).items())


def check_state(model: Model, state: Gaussian, name: str) -> None:
    """Refuse anything but a Gaussian over the model's state, with or without its sensors' wander."""
    instance(state, name, Gaussian)
    if len(state.mean) not in (len(names := model.state_names), model.motion._size):
        raise GatingError(
            f"{name} has {len(state.mean)} states, but the model has {len(names)}: ({', '.join(names)})."
        )


class Engine:
    """Call `prepare` before it runs.

    Parameters
    ----------
    sized : bool
        Compile for this model's size, which a long run repays.
    invariant : bool
        One belief is followed, and no row has noise of its own, so a settled gain may be reused.
    warns : bool
        Warn as soon as a given Jacobian is found to be wrong. Otherwise the caller reads `notes`.
    """

    def __init__(
        self,
        model: Model,
        gate: Gate | None = None,
        *,
        sized: bool = False,
        invariant: bool = False,
        warns: bool = True,
    ) -> None:
        instance(model, "model", Model)
        self.model, self.gate, self._invariant = model, gate, invariant
        self.widths = [len(sensor.cov) for sensor in model.sensors.values()]
        self.n, self.m = n, m = len(model.state_names), max(self.widths)
        self.sized = sized and n <= _SIZED_STATES and m <= _SIZED_WIDTH
        self.controls = Inputs(np.zeros(n)[: model.motion._size], states=model.state_names, warns=warns)
        self.controls.sized = self.sized
        self.arguments = Inputs(self.controls.spread, states=model.state_names, warns=warns)
        self.f, self.driver = Function(n, n, model.motion._mode_count), Driver(n, m)
        self.driver.sensors, self.driver.row = Function(n, m, len(self.widths)), Row(n, m)
        self.driver.gate, self.driver.u = _limits(gate, n, m, len(self.widths)), self.controls.arg
        self.driver.moving = model.motion._size
        self.handle = self.driver.handle(self.sized)
        self._loaded: dict[str | None, Any] = {}
        self._filter: Any = None

    def __getstate__(self) -> tuple[Any, ...]:
        return self.model, self.gate, self.driver.gate.streaks

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """Addresses do not travel, so a copy is laid out afresh."""
        Engine.__init__(self, *state[:2])
        self.prepare().driver.gate.streaks[:] = state[2]

    def prepare(self, dt: Floats | None = None, inputs: int = 0, arguments: int = 1) -> Engine:
        """Be ready for these steps, for a control input of this width, and for sensor arguments of that width."""
        motion, controls = self.model.motion, self.controls
        steps = np.unique(dt[dt > 0]) if dt is not None and motion._tabulated else controls.steps
        if len(steps) and not np.array_equal(steps, controls.steps):
            controls.steps, controls.tables, self._loaded[None] = steps, {}, None
        if inputs != controls.width:
            if not motion._takes_input:
                raise GatingError(
                    f"u was given, but this {type(motion).__name__} has no control input. "
                    "Use LinearMotion(F, Q, B) or Motion(f, Q) with f(x, dt, u)."
                )
            controls.width, controls.arg, self._loaded[None] = inputs, np.ones(inputs + 1), None
            self.driver.u = controls.arg
        if arguments > len(self.arguments.arg):
            self.arguments.arg, self._loaded = np.full(arguments, np.nan), {None: self._loaded.get(None)}
        self.load(self.model)
        return self

    def load(self, model: Model) -> None:
        """Take a model that differs from the last one at most in its parameters."""
        motion, driver, self.model = model.motion, self.driver, model
        if self._loaded.get(None) != (key := (motion, model._wanders())):
            for mode, f in enumerate(motion._functions(self.controls)):
                self.f[mode] = with_wander(f, model, self.controls)
                for axis in motion._angles():
                    self.f[mode].angles[axis] = 1
            self._loaded[None] = key
        for index, (name, sensor) in enumerate(model.sensors.items()):
            if (last := self._loaded.get(name)) is sensor:
                continue
            if last is None or not _only_noise_differs(last, sensor):
                h = with_errors(
                    sensor._function(motion, self.m, self.arguments, name), model, name, self.arguments
                )
                h.arg = self.arguments.arg
                for axis in sensor._angles():
                    h.angles[axis] = 1
                driver.sensors[index] = h
            h, width, self._loaded[name] = driver.sensors[index], self.widths[index], sensor
            h.noise[:width, :width] = covariance.root(sensor.cov, "cov", singular=True)
            h.row_scale = math.sqrt(sensor.row_scale)
        if self._filter is None:
            invariant = self._invariant and self.f.linear and len(self.widths) == 1 and driver.sensors.linear
            driver.kf = self._filter = filter_for(
                model, self.f, self.m, bool(invariant), self.gate is not None
            )
            driver.spare = Belief(self.n, count=driver.kf.slots)
            driver.kf.compile(self.sized)
        self._filter.load(model)

    @property
    def is_native(self) -> bool:
        """Whether it runs none of the user's code, which might need Python or be unsafe in threads."""
        return not (self.controls.calls or self.arguments.calls or self.model.motion._tabulated)

    def give(self, sensor: int, args: Any, objects: list[Any]) -> None:
        """Set a sensor's argument for the rows that follow, or none. It may add to ``objects``."""
        self.arguments.arg[0] = math.nan
        if args is not None:
            name, self.arguments.objects = list(self.model.sensors)[sensor], objects
            (values,) = self.model.sensors[name]._arguments([args], name, objects)
            self.prepare(None, self.controls.width, len(values)).arguments.arg[:] = math.nan
            self.arguments.arg[: len(values)] = values

    def beliefs(self, count: int = 1) -> Belief:
        """Room for so many states of the filter."""
        return Belief(self.n, count=count * self._filter.slots)

    def start(self, prior: Gaussian | None, typical_step: float = 1.0) -> Belief:
        """The prior or, with none, ignorance."""
        belief, k = self.beliefs(), self.model.motion._size
        for state, added in enumerate(self.model._wanders(), k):
            belief.L[state, state] = added.std
        if prior is not None:
            check_state(self.model, prior, "prior")
            k = len(prior.mean)
            belief.x[:k], belief.L[:k, :k] = prior.mean, prior._root
        else:
            vague = self.model.motion._vague_states(typical_step)
            belief.L[[*vague], [*vague]], belief.unknowns = list(vague.values()), k - len(vague)
            belief.D[:k, : belief.unknowns] = np.delete(np.eye(k), [*vague], axis=1)
        self._filter.spread(belief.memory[None])
        return belief

    def notes(self) -> tuple[str, ...]:
        """The given Jacobians that have been found to be wrong."""
        return (*self.controls.notes.values(), *self.arguments.notes.values())

    def place(self, belief: Belief, x: Floats) -> None:
        """Move a belief's mean."""
        for slot in range(self._filter.slots):
            belief[slot].x[:] = x

    def sources(self, own_noise: Container[str] = ()) -> tuple[Source, ...]:
        """What the innovation log should know of each sensor. Those in ``own_noise`` had rows with their own R."""
        motion, sources = self.model.motion, []
        zero_Q = not motion._parameters()[0].start.any()
        for name, sensor in self.model.sensors.items():
            components = sensor._component_names(motion)
            zero_R = tuple(
                components[i] for i in np.flatnonzero(sensor.cov.diagonal() == 0) if name not in own_noise
            )
            notes = (*sensor._notes(motion), *self.notes())
            facts: dict[str, Any] = {"margin": self.model.margin, "zero_R": zero_R, "zero_Q": zero_Q}
            facts["approximate"] = motion._mode_count > 1
            sources.append(Source(name, components, self.gate, notes=notes, **facts))
        return tuple(sources)
