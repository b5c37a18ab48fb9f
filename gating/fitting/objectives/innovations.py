"""The likelihood of one or more logs, as a function of Q and R. No gate and no margin takes part in it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from gating._base import time
from gating._base.arguments import Bools, Floats, Ints
from gating._base.progress import Advance
from gating.errors import GatingError
from gating.filtering.driver import Output
from gating.filtering.engine import Engine
from gating.filtering.problem import Problem, engine_for
from gating.fitting import runs
from gating.fitting.extensions.outliers import FACTORS, SHARES
from gating.fitting.objective import Objective, Rows
from gating.fitting.space import Space
from gating.gate import Gate
from gating.innovations import Innovations
from gating.models.model import Model
from gating.models.outliers import Outliers
from gating.models.parameters import Covariance, Setting

_DEAR = 50_000  # rows times states


def _with_outliers(model: Model, share: float, factor: float) -> Model:
    return model._with(
        model.motion,
        {name: own._with(outliers=Outliers(share, factor)) for name, own in model.sensors.items()},
    )


class Likelihood:
    """The rows of all logs, end to end. Setting a row of ``z`` to NaN leaves it out."""

    def __init__(self, problems: list[Problem], space: Space, advance: Advance, sized: bool = True) -> None:
        self.space, self._advance = space, advance
        self.z = np.concatenate([problem.timeline.z for problem in problems])
        self._terms, self._weights = np.zeros(len(self.z)), np.zeros(len(self.z))
        edges = np.cumsum([0, *(len(problem.timeline.z) for problem in problems)])
        self.parts = [slice(*span) for span in itertools.pairwise(edges)]
        self._problems = [
            replace(problem, model=space.start, gate=None, timeline=replace(problem.timeline, z=self.z[part]))
            for problem, part in zip(problems, self.parts, strict=True)
        ]
        self.sensor = np.concatenate([problem.timeline.sensor for problem in problems])
        self._engine = engine_for(space.start, None, [problem.timeline for problem in problems], sized)
        self._starts = [problem.start(self._engine) for problem in self._problems]
        self._belief = self._engine.beliefs()
        self._outputs = [
            problem.output()._replace(terms=self._terms[part], outlier=self._weights[part])
            for problem, part in zip(problems, self.parts, strict=True)
        ]
        self._unsettled, self._wanders = self._first_rows(), bool(space.start._wanders())
        carried = {name for problem in problems for name in problem.timeline.with_own_noise()}
        for block in space.blocks:
            if isinstance(block, Covariance) and block.sensor in carried and block.mode != "scale":
                raise GatingError(
                    f'Rows of {block.sensor!r} carry their own covariance, so its R can only be "scale" or "fixed".'
                )

    @property
    def is_linear(self) -> bool:
        sensors = self._engine.driver.sensors
        return bool(self._engine.f.linear and all(sensors[i].linear for i in range(len(self._engine.widths))))

    @property
    def is_kalman(self) -> bool:
        """Whether the plain linear filter is exact."""
        model = self.space.start
        mixed = model.motion._mode_count > 1 or any(own.outliers for own in model.sensors.values())
        return not mixed and self.is_linear

    @property
    def is_dear(self) -> bool:
        """Whether a pass makes so many calls to plain Python that the usual search would take minutes.

        A mixture's log does not give its likelihood, and a delay moves its rows, so those have no other search.
        """
        model = self.space.start
        if model.motion._mode_count > 1 or any(own.outliers for own in model.sensors.values()):
            return False
        calls = self._engine.controls.interpreted or self._engine.arguments.interpreted
        return calls and not self.space.delays and len(self.z) * self._engine.n >= _DEAR

    def logs(self, theta: Floats, gate: Gate | None) -> list[Innovations]:
        self._advance()
        model = self.space.model(theta)._with_margin(1.0)
        return [runs.filtered(replace(own, gate=gate), model)[0] for own in self._problems]

    def rows(self, theta: Floats, innovations: bool = False) -> Rows | None:
        """One pass. None if the filter fails."""
        count, m = self.z.shape
        shape, outcome = (count, m * innovations), np.empty(count, np.int8)
        rows = Rows(
            np.empty(count),
            np.empty(count),
            np.empty(count, np.int64),
            np.empty(shape),
            np.empty((*shape, m)),
        )
        outputs = [
            out._replace(outcome=outcome[part], **{key: own[part] for key, own in rows._asdict().items()})
            for out, part in zip(self._outputs, self.parts, strict=True)
        ]
        if not self._pass(self._engine, self.space.model(theta), outputs):
            return None
        rows.nis[rows.dof == 0] = 0.0
        return rows

    def _pass(self, engine: Engine, model: Model, outputs: list[Output]) -> bool:
        self._advance()
        engine.load(model._with_margin(1.0))
        belief, wanders = self._belief, self._wanders
        for problem, start, out in zip(self._problems, self._starts, outputs, strict=True):
            belief.memory[:] = (problem.start(engine) if wanders else start).memory
            if problem.attempt(engine, belief, out)[0]:
                return False
        return True

    def _evaluate(self, engine: Engine, model: Model) -> Floats:
        if not self._pass(engine, model, self._outputs):
            return np.full(len(self.z), -np.inf)
        self._terms[self._unsettled] = 0.0
        return self._terms

    def _first_rows(self) -> Ints:
        """Those that may start the state at one delay, and be scored at another. No delay gets credit for them."""
        delays = (own for own in self.space.blocks if isinstance(own, Setting) and own.shifts_time)
        reach = max((np.ptp(own.limits) for own in delays), default=0)
        found = [np.empty(0, np.int64)]
        for problem, part in zip(self._problems, self.parts, strict=True) if reach else ():
            if problem.prior is None or problem.unscored:
                problem.run(self._engine, out := problem.output(log=True))
                t = time.elapsed(problem.timeline.t, problem.timeline.t[0])
                found.append(part.start + np.flatnonzero(t <= t[np.argmax(out.dof > 0)] + reach / 2))
        return np.concatenate(found)

    def _filtered(self, theta: Floats) -> Output:
        """The log of all rows."""
        self._engine.load(self.space.model(theta)._with_margin(1.0))
        outputs = [problem.output(log=True) for problem in self._problems]
        for problem, out in zip(self._problems, outputs, strict=True):
            problem.run(self._engine, out)
        return outputs[0] if len(outputs) == 1 else Output(*map(np.concatenate, zip(*outputs, strict=True)))

    def gaussian(self) -> Objective:
        def terms(theta: Floats) -> Floats:
            return self._evaluate(self._engine, self.space.model(theta))

        return Objective(terms, len(self.z), self.space.bounds, self.space.directions())

    @cached_property
    def _robust_engine(self) -> Engine:
        return engine_for(
            _with_outliers(self.space.start, 0.1, 9.0), None, [own.timeline for own in self._problems]
        )

    def mixture(self, least_factor: float = FACTORS[0]) -> Objective:
        """Over θ and two more, which all sensors share: the logs of the outliers' share, and of their factor."""

        def terms(theta: Floats) -> Floats:
            return self._evaluate(
                self._robust_engine, _with_outliers(self.space.model(theta), *np.exp(theta[-2:]))
            )

        own = [np.r_[direction, 0, 0] for direction in self.space.directions()]
        factor = np.eye(len(own[0]))[-1]
        bounds = np.vstack([self.space.bounds, np.log([SHARES, (least_factor, FACTORS[1])])])
        return Objective(terms, len(self.z), bounds, [own[0] - factor, *own, factor])

    def repeats(self) -> Iterator[tuple[Ints, Bools]]:
        """For each sensor in each log, its rows after the first, and which of them repeat the row before."""
        for part in self.parts:
            for index, width in enumerate(self._engine.widths):
                rows = part.start + np.flatnonzero(self.sensor[part] == index)
                if len(z := self.z[rows, :width]) > 1:
                    yield rows[1:], (z[1:] == z[:-1]).all(axis=1)

    def imbalance(self, theta: Floats) -> float:
        """How much larger one component's typical ν²/σ² is than another's of the same sensor."""
        out = self._filtered(theta)
        squares = out.residual**2 / np.diagonal(out.S, axis1=1, axis2=2)
        parts = (squares[self.sensor == index, :width] for index, width in enumerate(self._engine.widths))
        whole = (own[~np.isnan(own).any(axis=1)] for own in parts)
        medians = [np.median(own, axis=0) for own in whole if len(own) >= 30]
        return max((float(own.max() / own.min()) for own in medians if own.min() > 0), default=1.0)

    def outlier_chances(self, theta: Floats) -> Floats:
        self.mixture().terms(theta)
        return self._weights.copy()

    def scores(self, theta: Floats) -> tuple[Floats, Ints, Floats]:
        """Each row's NIS, its degrees of freedom, and the standard deviation of its components."""
        out = self._filtered(theta)
        return np.nan_to_num(out.nis), out.dof, np.sqrt(np.diagonal(out.S, axis1=1, axis2=2))
