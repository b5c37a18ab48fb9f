"""A model, its data and its start, ready for the driver."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Floats, instance
from gating._base.printing import counted
from gating._base.time import Times
from gating.errors import GatingError
from gating.filtering import driver
from gating.filtering.driver import Output
from gating.filtering.engine import FAILURES, Engine
from gating.filtering.observability import Unobserved
from gating.filtering.start import Search, needs_search, windows
from gating.filtering.timeline import Timeline, merge
from gating.filters import seam
from gating.filters.seam import Belief
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.models.model import Model

SIZED_STEPS = 5_000
"""Fewer steps would never repay compiling for the model's own size."""


def _repeats(dt: Floats) -> bool:
    """Whether some steps are as long as the one before, judged by a thousand of them."""
    stride = len(dt) // 1000 + 1
    return bool((abs(dt[1::stride] - dt[:-1:stride]) <= seam.SAME_STEP * dt[1::stride]).any())


def engine_for(model: Model, gate: Gate | None, lines: Sequence[Timeline], sized: bool = True) -> Engine:
    """One engine that can run any of these logs."""
    dt = lines[0].dt if len(lines) == 1 else np.concatenate([line.dt for line in lines])
    if len(widths := {line.u.shape[1] for line in lines}) > 1:
        raise GatingError("The runs must all have a control input of one width, or none.")
    engine = Engine(
        model,
        gate,
        sized=sized and len(dt) >= SIZED_STEPS,
        invariant=not any(len(line.noise) for line in lines) and _repeats(dt),
        warns=False,
    )
    return engine.prepare(dt, widths.pop(), max(line.args.shape[1] for line in lines))


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that `estimate` was given, checked."""

    model: Model
    timeline: Timeline
    prior: Gaussian | None
    gate: Gate | None
    unscored: int = 0
    """How many of the first measurements the prior was found from."""
    _rows: dict[tuple[float, ...], driver.Rows] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, model: Model, z: Any, t: Any, u: Any, prior: Gaussian | None, t0: Any, gate: Gate | None
    ) -> Problem:
        instance(model, "model", Model)
        if prior is None and t0 is not None:
            raise GatingError("t0 is the time at which the prior holds, so it needs prior= as well.")
        problem = cls(model, merge(model, z, t, u, t0), prior, gate)
        return problem._searched() if prior is None and needs_search(model) else problem

    def _searched(self) -> Problem:
        line, start, search = self.timeline, None, Search()
        engine, counts = engine_for(self.model, None, [line], sized=False), windows(self.model)
        engine.arguments.objects = line.objects
        if not (measured := int((~np.isnan(line.z).all(axis=1)).sum())):
            raise GatingError("No row holds a measurement, so nothing can start the state.")
        while start is None:
            count = min(next(counts), measured)
            start = search.attempt(engine, self.rows, count, count == measured)
        line = replace(line, notes=(*line.notes, *start.notes))
        return replace(self, timeline=line, prior=start.prior, unscored=start.rows)

    def engine(self, sized: bool = True) -> Engine:
        return engine_for(self.model, self.gate, [self.timeline], sized)

    @property
    def rows(self) -> driver.Rows:
        return self.rows_for(self.model._delays())

    def rows_for(self, delays: tuple[float, ...]) -> driver.Rows:
        if delays not in self._rows:
            line = self.timeline
            dt, u, index, split = (
                line.delayed(delays) if any(delays) else (line.dt, line.u, line.index, line.split)
            )
            self._rows.clear()
            self._rows[delays] = driver.Rows(
                dt, np.column_stack([u, split]), index, line.sensor, line.z, line.noise, line.args
            )
        return self._rows[delays]

    @cached_property
    def _typical_step(self) -> float:
        dt = self.timeline.dt
        return float(np.median(dt[dt > 0])) if self.model.motion._vague_states(1.0) and dt.any() else 1.0

    def start(self, engine: Engine) -> Belief:
        return engine.start(self.prior, self._typical_step if self.prior is None else 1.0)

    def times(self, model: Model) -> Times:
        """When each row was measured, which is its stamp less its sensor's delay."""
        line, delays = self.timeline, model._delays()
        return time.earlier(line.t, np.take(delays, line.sensor)) if any(delays) else line.t

    def attempt(
        self, engine: Engine, belief: Belief, out: Output, history: Belief | None = None
    ) -> tuple[int, int, float]:
        """Filter into ``out``. Returns an error outcome or 0, the row reached, and the log-likelihood."""
        rows = self.rows_for(delays := engine.model._delays())
        if any(delays) and engine.model.motion._tabulated:
            engine.prepare(rows.dt, engine.controls.width)
        engine.arguments.objects, engine.arguments.arg[0] = self.timeline.objects, np.nan
        engine.driver.kf.load(engine.model)
        engine.driver.unscored = self.unscored
        engine.driver.apart = threading.current_thread() is not threading.main_thread() and engine.is_native
        engine.driver.kf.quiet = engine.gate is None and not len(out.nis) and not len(out.x)
        state, kept = belief.handle(engine.sized), (history or belief).handle(engine.sized)
        failure, k, total = driver.run(engine.handle, state, rows, out, kept, history is not None)
        return failure or (0 if np.isfinite(belief.x).all() else seam.OVERFLOW), k, total

    def run(
        self, engine: Engine, out: Output, history: Belief | None = None
    ) -> tuple[float, tuple[str, ...]]:
        """Filter every row into ``out``, which has the log. Returns the log-likelihood, and notes."""
        failure, k, log_likelihood = self.attempt(engine, belief := self.start(engine), out, history)
        if failure:
            raise GatingError(f"At {self.timeline.where(k)}, {FAILURES[failure]}")
        return log_likelihood, (*self._notes(out, belief), *engine.notes())

    def output(self, *, log: bool = False, states: bool = False) -> Output:
        count, m = self.timeline.z.shape
        modes = self.model.motion._mode_count
        return driver.room(
            count, len(self.model.state_names), m, log=log, states=states, modes=modes * (modes > 1)
        )

    def log(self, engine: Engine, out: Output) -> Innovations:
        line, unobserved = self.timeline, Unobserved(self, out)
        sources = engine.sources(line.with_own_noise())
        # The log makes its arrays read-only. Views leave ours as they are, which spares a second compile.
        return Innovations(
            t=self.times(engine.model),
            nis=out.nis,
            dof=out.dof,
            accepted=out.outcome == seam.ACCEPTED,
            residual=out.residual,
            S=out.S,
            _codes=line.sensor.view(),
            _sources=tuple(replace(own, unobserved=unobserved) for own in sources),
            _lines=line.lines,
            _measured=line.z.view(),
        )

    def _notes(self, out: Output, belief: Belief) -> tuple[str, ...]:
        """What the caller should know about how the rows were used."""
        line, notes = self.timeline, list(self.timeline.notes)
        for outcome in (seam.UNDEFINED, seam.TOO_EARLY, seam.UNUSABLE):
            skipped = np.flatnonzero(out.outcome == outcome)
            if not len(skipped):
                continue
            if not out.dof.any() or (outcome == seam.TOO_EARLY and belief.unknowns):
                raise GatingError(f"At {line.where(skipped[0])}, {FAILURES[outcome]}")
            many = f"{counted(len(skipped), 'row')}, from " if len(skipped) > 1 else ""
            notes.append(f"Skipped {many}{line.where(skipped[0])}: {FAILURES[outcome]}")
        return (*notes, *self.model.motion._notes(self.rows.dt))
