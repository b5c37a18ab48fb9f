"""Filter or smooth a whole log."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gating._base.arguments import Floats, frozen, instance
from gating._base.printing import counted, number, paragraph, table
from gating._base.results import Plottable
from gating._base.time import Times
from gating.controls import Controls
from gating.errors import GatingWarning
from gating.filtering import driver
from gating.filtering.problem import Problem
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.measurements import Measurements
from gating.models.model import Model

if TYPE_CHECKING:
    import pandas as pd

Data = ArrayLike | Measurements | Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Run(Plottable):
    """A filtered or smoothed log, with one row for each measurement, in time order.

    Attributes
    ----------
    t : ndarray, shape (N,)
        Each row's stamp, less any delay of its sensor.
    x : ndarray, shape (N, n)
    P : ndarray, shape (N, n, n)
        With no prior, a state that is not determined yet has infinite variance.
    innovations : Innovations
    log_likelihood : float
        Over every scored row, rejected ones included, with the 2π term.
    notes : tuple of str
        What was sorted or skipped. Each is also issued as a `GatingWarning`.
    modes : ndarray, shape (N, K), or None
        For a `Switching` motion, each mode's probability.
    """

    t: Times
    x: Floats
    P: Floats
    innovations: Innovations
    log_likelihood: float
    notes: tuple[str, ...]
    _problem: Problem
    modes: Floats | None = None

    @property
    def model(self) -> Model:
        """The model that was run."""
        return self._problem.model

    def to_frame(self) -> pd.DataFrame:
        """Return a table of ``t``, the states, their ``std_`` columns, and the innovation log."""
        import pandas as pd

        names, std = self.model.state_names, np.sqrt(np.diagonal(self.P, axis1=1, axis2=2))
        states = pd.DataFrame(np.hstack([self.x, std]), columns=[*names, *(f"std_{name}" for name in names)])
        if self.modes is not None:
            states[[f"mode_{label}" for label in self.model.motion._labels]] = self.modes
        log = self.innovations.to_frame()
        return pd.concat([log[["t"]], states, log.drop(columns="t")], axis=1)

    def __str__(self) -> str:
        last = zip(self.model.state_names, self.x[-1], np.sqrt(np.diagonal(self.P[-1])), strict=True)
        return "\n".join(
            [
                f"Run: {counted(len(self.t), 'row')}, {self.innovations.rejected.sum():,} rejected, "
                f"log-likelihood {round(self.log_likelihood, 2):.12g}",
                table(("state", "last value", "std"), ((name, f"{x:.6g}", number(s)) for name, x, s in last)),
                *(paragraph(note, "Note: ") for note in self.notes),
            ]
        )


def true_order(problem: Problem) -> Any:
    """Of the rows, by when they were measured."""
    index = problem.rows.index
    return index[index >= 0] if any(problem.model._delays()) else slice(None)


def _modes(out: driver.Output, order: Any) -> Floats | None:
    return frozen(out.modes[order]) if out.modes.size else None


def estimate(
    model: Model,
    z: Data,
    *,
    t: Any = None,
    u: ArrayLike | Controls | None = None,
    prior: Gaussian | None = None,
    t0: Any = None,
    gate: Gate | float | None = None,
) -> Run:
    """Run a linear or extended Kalman filter over a log.

    Parameters
    ----------
    model : Model
    z : array_like of shape (N, m), or Measurements
        NaN marks a missing component. Rows out of time order are sorted, with a warning.
    t : array_like, optional
        Seconds or datetimes. By default steps are 1.
    u : array_like or Controls, optional
        The control input over the step that ends at each row, or one for all steps. With several
        sensors, its rows follow the merged time order. `Controls` have times of their own.
    prior : Gaussian, optional
        The state at ``t0``. Without it the first measurements start the state, and are not scored.
    t0 : optional
        When the prior holds. By default, at the first measurement.
    gate : Gate or float, optional

    Returns
    -------
    Run
    """
    run = run_of(Problem.of(model, z, t, u, prior, t0, as_gate(gate)))
    for note in run.notes:
        warnings.warn(note, GatingWarning, stacklevel=2)
    return run


def run_of(problem: Problem, sized: bool = True) -> Run:
    """Filter a problem, and issue no warnings."""
    engine, out = problem.engine(sized), problem.output(log=True, states=True)
    log_likelihood, notes = problem.run(engine, out)
    log = problem.log(engine, out)
    order = true_order(problem)
    log = log if isinstance(order, slice) else log._take(order)
    return Run(
        log.t,
        frozen(out.x[order]),
        frozen(out.P[order]),
        log,
        log_likelihood,
        notes,
        problem,
        _modes(out, order),
    )


def smooth(run: Run) -> Run:
    """Re-estimate every state from the whole log, by Rauch-Tung-Striebel.

    The result keeps the filter's innovations and log-likelihood. The filter is run again first,
    because a `Run` does not store the factors that smoothing needs. With modes, both passes are made twice.
    """
    instance(run, "run", Run)
    problem = run._problem
    engine, out = problem.engine(), problem.output(log=True, states=True)
    kf, history, order = engine.driver.kf, engine.beliefs(len(problem.rows.dt) + 1), true_order(problem)
    kf.compile(False, ("smooth",))

    def there_and_back() -> None:
        engine.driver.gate.streaks[:] = 0
        problem.run(engine, out, history)
        driver.smooth(engine.driver.handle(), problem.rows, out, history.handle())

    there_and_back()
    modes = None if run.modes is None else frozen(out.modes[order].copy())
    if modes is not None:  # the first pass dates the switches, and the second makes use of them
        kf.learn(history, problem.rows.dt > 0)
        there_and_back()
    return replace(run, x=frozen(out.x[order]), P=frozen(out.P[order]), modes=modes)
