"""Filter step by step."""

from __future__ import annotations

import copy
import math
import warnings
from collections import deque
from dataclasses import replace
from typing import Any, Never, Self

import numpy as np
from numpy.typing import ArrayLike

from gating._base import covariance, time
from gating._base.arguments import Floats, frozen, vector, whole
from gating._base.printing import counted, number
from gating._base.results import Plottable
from gating.errors import GatingError, GatingWarning
from gating.filtering import driver
from gating.filtering.clock import Clock
from gating.filtering.engine import FAILURES, Engine
from gating.filtering.journal import FIRST, LAST, Entry, Journal
from gating.filtering.pending import Pending
from gating.filtering.start import needs_search
from gating.filtering.timeline import row_noise
from gating.filtering.update import Update
from gating.filters.seam import ACCEPTED, STARTED
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.measurements import Stream
from gating.models.model import Model


class Filter(Plottable):
    """A Kalman filter to drive from your own loop. It gives the same numbers as `estimate`.

    Parameters
    ----------
    model : Model
    prior : Gaussian or None
        With ``None`` the first measurements start the state.
    gate : Gate or float, optional
    history : int, optional
        Keep only this many updates in `innovations`. By default all are kept.
    t0 : float or datetime, optional
        When the prior holds, for updates that are given a ``t``. By default, at the earliest of them.
    max_delay : float, optional
        Take a row whose ``t`` is up to this many seconds older than the newest, with the result that time
        order would have given. An older one is left out, and counted in `late`.
    """

    _clock: Clock | None = None
    _journal: Journal | None = None
    _max_delay: float | None = None
    _u: Floats | None = None
    """The input of the last prediction."""
    _late = 0

    def __init__(
        self,
        model: Model,
        prior: Gaussian | None,
        *,
        gate: Gate | float | None = None,
        history: int | None = None,
        t0: Any = None,
        max_delay: Any = None,
    ) -> None:
        self._engine = Engine(model, as_gate(gate)).prepare()
        self._belief = self._engine.start(prior)
        self._pending = Pending(model) if prior is None and needs_search(model) else None
        self._history: deque[Update] = deque(maxlen=None if history is None else whole(history, "history", 0))
        self._t, self._own_noise = 0.0, frozenset[str]()
        self._indices: dict[str | None, int] = {}
        self._lags = [delay - min(0, *model._delays()) for delay in model._delays()]
        if t0 is not None:
            self._clock = Clock(time.times(t0, "t0", 1)[0], given=True)
        if max_delay is not None:
            self._max_delay = time.duration(max_delay, "max_delay")
        if any(self._lags) or max_delay is not None:
            self._journal = Journal(max(self._lags) + (self._max_delay or 0.0))

    def __copy__(self) -> Self:
        """A copy goes its own way."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _engine=copy.copy(self._engine), _history=self._history.copy())
        twin._belief, twin._pending, twin._journal = copy.deepcopy(
            (self._belief, self._pending, self._journal)
        )
        return twin

    def predict(self, dt: Any = None, u: ArrayLike | None = None, **mistaken: Never) -> None:
        """Move the state on by ``dt`` seconds, under the control input ``u``."""
        if mistaken or dt is None:
            raise GatingError(
                "Filter.predict takes dt, the seconds to move on by, and u. For a time, use update(z, t=...), "
                "which predicts up to it. It is Tracker.predict that takes t."
            )
        if type(dt) is not float or not 0 <= dt < math.inf:
            dt = time.duration(dt, "dt")
        if dt:
            self._predict(dt, None if u is None else np.array(vector(u, "u")), self._t + dt)

    def _predict(self, dt: float, u: Floats | None, end: float) -> None:
        engine = self._engine
        if u is not None or engine.controls.width or engine.model.motion._tabulated:
            values = () if u is None else u
            engine.prepare(np.array([dt]), len(values)).controls.arg[: len(values)] = values
        before = self._memory() if self._journal else None
        if self._pending is None:
            driver.predict_one(engine.handle, self._belief.handle(), dt)
        else:
            self._pending.predict(dt, engine.controls.arg[: engine.controls.width].copy())
        if self._journal:
            self._journal.add(Entry(self._t, end, dt, u, before, FIRST))
        self._t, self._u = end, u

    def update(
        self,
        z: ArrayLike | None,
        sensor: str | None = None,
        *,
        t: Any = None,
        cov: ArrayLike | None = None,
        args: Any = None,
    ) -> Update:
        """Gate a measurement and use it.

        Parameters
        ----------
        z : array_like or None
            NaN marks a missing component, and ``None`` a missing measurement.
        sensor : str, optional
            Needed if the model has several.
        t : float or datetime, optional
            Its stamp. The filter then predicts to it, under the last input that `predict` was given.
        cov : array_like, optional
            This measurement's own covariance, in place of the sensor's.
        args : optional
            This measurement's sensor argument, as in `Measurements`.

        Returns
        -------
        Update
            With ``residual``, ``S``, ``nis``, ``dof`` and ``accepted``.
        """
        engine = self._engine
        if (index := self._indices.get(sensor)) is None:
            index = self._indices[sensor] = engine.model._index(sensor)
        width = engine.widths[index]
        if not (
            type(z) is np.ndarray
            and z.shape == (width,)
            and z.dtype.kind == "f"
            and not any(map(math.isinf, z.tolist()))
        ):
            z = np.full(width, np.nan) if z is None else vector(z, "z", width, missing=True)
        if t is not None:
            return self._update_at(time.times(t, "t", 1)[0], (z, index, cov, args))
        if self._journal and self._lags[index] and self._pending is None:
            return self._insert(self._journal, self._t - self._lags[index], (z, index, cov, args), LAST)
        return self._update(z, index, cov, args)

    def _update_at(self, stamp: Any, given: tuple[Any, ...]) -> Update:
        """Go on, or back, to when the row was measured."""
        index, journal = given[1], self._journal
        delay = self._engine.model._delays()[index]
        if self._clock is None:
            self._clock = Clock(time.earlier(stamp, self._t)[()], given=False, floats=not self._t)
            if self._clock.floats:
                self._t = -delay
        seconds, rounding = self._clock.read(stamp)
        t = seconds - delay if self._clock.floats else max(seconds - delay, 0.0)
        t = self._t if abs(t - self._t) <= rounding else t
        rank = LAST if self._max_delay is None else (delay, index)  # at equal times, the model's order
        if self._t - t > (self._max_delay or 0.0) + self._lags[index] + rounding:
            if self._max_delay is None:
                raise GatingError(
                    f"The row at {time.stamp(stamp)} is {self._t - t:g} s earlier than the filter's state. "
                    "Sort the rows by time, or give max_delay."
                )
            self._late, m = self._late + 1, self._engine.m
            return Update(t, index, len(given[0]), np.full((m + 2, m), np.nan), math.nan, 0, False)
        if t > self._t:
            self._predict(t - self._t, self._u, t)
        return self._insert(journal, t, given, rank) if journal else self._update(*given)

    def _memory(self) -> tuple[Any, ...]:
        return self._belief.memory.copy(), self._engine.driver.gate.streaks.copy(), copy.copy(self._pending)

    def _recall(self, memory: tuple[Any, ...]) -> None:
        self._belief.memory[:], self._engine.driver.gate.streaks[:] = memory[:2]
        self._pending = copy.copy(memory[2])

    def _insert(self, journal: Journal, t: float, given: tuple[Any, ...], rank: tuple[float, int]) -> Update:
        """Go back to when the row was measured, use it, and take the later steps again. An error undoes it all."""
        if not (undone := journal.take_back(t, rank)):
            return self._update(*given, rank=rank)
        entries, history, now = journal.entries + deque(undone), self._history, (self._t, self._u)
        replaced = min(sum(not entry.dt for entry in undone), len(history))
        memory, first, self._history = self._memory(), undone[0], deque()
        try:
            self._recall(first.before)
            self._t = first.start
            if t > first.start:
                self._predict(t - first.start, first.given, t)
                undone[0] = first._replace(dt=first.end - t)
            elif t < first.start and self._clock and self._clock.floats:
                self._t = t
                undone.insert(0, Entry(t, first.start, first.start - t, self._u, None, FIRST))
            update = self._update(*given, rank=rank)
            for entry in undone:
                if entry.dt:
                    self._predict(entry.dt, entry.given, entry.end)
                else:
                    self._update(*entry.given, rank=entry.rank)
        except BaseException:
            self._recall(memory)
            journal.entries = entries
            raise
        else:
            for _ in range(replaced):
                history.pop()
            history.extend(self._history)
            return update
        finally:
            self._history, (self._t, self._u) = history, now

    def _update(
        self, z: Any, index: int, cov: ArrayLike | None, args: Any, *, rank: tuple[float, int] = FIRST
    ) -> Update:
        engine = self._engine
        width, m = engine.widths[index], engine.m
        before = self._memory() if self._journal else None
        block = np.empty((m + 2, m))  # S, then the residual, then z
        block[-1, :width] = z
        own = cov is not None and self._load_noise(index, block, cov)
        engine.give(index, args, [] if self._pending is None else self._pending.objects)
        if self._pending is None:
            outcome, nis, dof = driver.update_one(
                engine.handle, self._belief.handle(), index, width, own, block
            )
        else:
            self._hold(self._pending, index, block, own)
            outcome, nis, dof = STARTED, math.nan, 0
        if outcome in FAILURES:
            raise GatingError(f"Sensor {list(engine.model.sensors)[index]!r}: {FAILURES[outcome]}")
        if self._journal:
            given = z.copy(), index, copy.deepcopy(cov), copy.deepcopy(args)
            self._journal.add(Entry(self._t, self._t, 0.0, given, before, FIRST if rank is LAST else rank))
        update = Update(self._t, index, width, block, nis, dof, outcome == ACCEPTED)
        self._history.append(update)
        return update

    def _hold(self, pending: Pending, index: int, block: Floats, own: bool) -> None:
        """Keep a row until the state can be started, and then filter all that were kept."""
        engine, sensor = self._engine, list(self._engine.model.sensors.values())[index]
        block[-1, engine.widths[index] :] = np.nan
        noise = block[:-2] / math.sqrt(sensor.row_scale) if own else np.full((engine.m, engine.m), np.nan)
        block[:-1] = np.nan
        if np.isnan(block[-1]).all():
            return
        pending.update(index, block[-1], noise, engine.arguments.arg.copy())
        if start := pending.start():
            rows, self._belief, self._pending = pending.prepared(engine), engine.start(start.prior), None
            engine.driver.unscored, state = start.rows, self._belief.handle()
            driver.run(engine.handle, state, rows, driver.room(0, engine.n, engine.m), state, False)
            engine.driver.unscored = 0
            for note in start.notes:
                warnings.warn(note, GatingWarning, stacklevel=3)

    def _load_noise(self, index: int, block: Floats, cov: ArrayLike) -> bool:
        """Put the root of a row's own R in the place of S. False if it is only a placeholder."""
        name, sensor = list(self._engine.model.sensors.items())[index]
        width = len(sensor.cov)
        z, stack = block[-1:, :width], covariance.expand(covariance.finite(cov), "cov", width)[None]
        z[:], (root,), notes = row_noise(Stream(np.zeros(1), z, stack), name)
        for note in notes:
            warnings.warn(note.rpartition(":")[0] + ".", GatingWarning, stacklevel=3)
        if np.isnan(root[0, 0]):
            return False
        block[:-2], self._own_noise = 0.0, self._own_noise | {name}
        block[:width, :width] = root * math.sqrt(sensor.row_scale)
        return True

    @property
    def late(self) -> int:
        """How many rows came more than ``max_delay`` late, and were left out."""
        return self._late

    @property
    def x(self) -> Floats:
        """The state's mean."""
        return frozen(np.array(self._belief.x))

    @property
    def modes(self) -> Floats | None:
        """For a `Switching` motion, each mode's probability."""
        logs = [self._belief[slot].log_weight for slot in range(1, self._engine.driver.kf.slots)]
        return frozen(np.exp(logs)) if logs else None

    @property
    def P(self) -> Floats:
        """The state's covariance."""
        n = self._engine.n
        P = np.empty((n, n))
        driver.read_state(self._belief.handle(), np.empty(n), P)
        return frozen(P)

    @property
    def innovations(self) -> Innovations:
        """The updates so far. Without ``t`` or ``t0``, time counts from the prior."""
        updates, m = self._history, self._engine.m
        blocks = np.array([update._block for update in updates]).reshape(-1, m + 2, m)
        t = np.array([update._t for update in updates], float)
        first, *others = self._engine.sources(self._own_noise)
        if self._late:
            note = f"Left out {counted(self._late, 'row')} that came over {self._max_delay:g} s late."
            first = replace(first, notes=(*first.notes, note))
        return Innovations(
            t=t if self._clock is None else self._clock.stamps(t),
            nis=np.array([update._nis for update in updates], float),
            dof=np.array([update._dof for update in updates], np.int64),
            accepted=np.array([update._accepted for update in updates], bool),
            residual=blocks[:, m],
            S=blocks[:, :m],
            _codes=np.array([update._sensor for update in updates], np.int64),
            _sources=(first, *others),
            _measured=blocks[:, m + 1],
        )

    def __str__(self) -> str:
        states = zip(self._engine.model.state_names, self.x, np.sqrt(np.diagonal(self.P)), strict=True)
        when = (
            f"{self._t:g}" if self._clock is None else time.stamp(self._clock.stamps(np.array([self._t]))[0])
        )
        return (
            f"Filter at t = {when}: "
            + ", ".join(f"{n} = {x:.6g} ± {number(s)}" for n, x, s in states)
            + (f"; {counted(self._late, 'row')} came too late" if self._late else "")
        )
