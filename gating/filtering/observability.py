"""States that the sensors do not observe, of which the innovations can say nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating._base.printing import listed
from gating._kernels.function import evaluate

if TYPE_CHECKING:
    from gating.filtering.driver import Output
    from gating.filtering.engine import Engine

Problem = Any  # of gating.filtering.problem, which hands itself over
_BARELY = 1e-10
"""An eigenvalue of the Gramian, scaled to a unit diagonal, below which a direction counts as unobserved."""
_PART = 1e-4  # the squared share that a state must have in such directions to be named
_STEPS = 5_000  # the longest path that is followed


def _hidden(gramian: Floats) -> Bools:
    """The states that take part in its null space. Scaling it first makes that independent of units."""
    size = np.sqrt(gramian.diagonal())
    size = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(gramian / np.outer(size, size))
    return np.asarray((vectors[:, values < _BARELY] ** 2).sum(axis=1) > _PART)


def _walk(problem: Problem, engine: Engine, mode: int, x: Floats, free: Bools) -> Bools | None:
    """Sum ΦᵀHᵀR⁻¹HΦ along the noise-free path from x until it has full rank. None if no free state is hidden.

    The filter's own path will not do: its corrections look like manoeuvres, and lend it rank that is not there.
    """
    rows, f, sensors = problem.rows, engine.f[mode], list(problem.model.sensors.values())
    stds = [np.sqrt(np.where(own.cov.diagonal() > 0, own.cov.diagonal(), 1.0)) for own in sensors]
    transition, gramian = np.eye(engine.n)[:, free], np.zeros((free.sum(), free.sum()))
    used, look = np.zeros((len(sensors), engine.m), bool), 4
    for step, dt in enumerate(rows.dt[:_STEPS].tolist()):
        if dt > 0:
            engine.controls.arg[: rows.u.shape[1]] = rows.u[step] if len(rows.u) else 1.0
            f.x[:] = x
            if not evaluate(f.handle(), dt):
                return None
            x, transition = f.value.copy(), f.jacobian @ transition
        if (k := int(rows.index[step]) if len(rows.index) else step) < 0:
            continue
        h, std = engine.driver.sensors[index := int(rows.sensor[k])], stds[index]
        if len(rows.args):
            engine.arguments.arg[: rows.args.shape[1]] = rows.args[k]
        h.x[:] = x
        if (measured := ~np.isnan(rows.z[k, : len(std)])).any() and evaluate(h.handle(), 0.0):
            seen = (h.jacobian[: len(std)] / std[:, None])[measured] @ transition
            gramian += seen.T @ seen
            used[index, : len(std)] |= measured
        if step >= look:
            look *= 2
            if not np.isfinite(gramian).all() or not _hidden(gramian).any():
                return None
    if len(rows.dt) > _STEPS:  # the rest of the log must hold nothing of a new kind
        present = [~np.isnan(rows.z[rows.sensor == index]).all(axis=0) for index in range(len(sensors))]
        if len(rows.args) or (np.array(present) & ~used).any():
            return None
    return (
        hidden if used.any() and np.isfinite(gramian).all() and (hidden := _hidden(gramian)).any() else None
    )


def _unobserved(problem: Problem, end: tuple[Floats, Floats] | None) -> list[str]:
    model, engine = problem.model, problem.engine(sized=False)
    engine.arguments.objects, size = problem.timeline.objects, model.motion._size
    free, x = np.arange(engine.n) < size, np.zeros(engine.n)  # a sensor's wander is meant to be hidden
    modes = range(model.motion._mode_count)
    if not (
        all(engine.f[j].linear for j in modes)
        and all(engine.driver.sensors[i].linear for i in range(len(model.sensors)))
    ):
        if end is None:
            problem.attempt(engine, belief := problem.start(engine), problem.output())
            end = belief.x.copy(), np.linalg.norm(belief.L, axis=1)
        # Moved by unequal parts of a standard deviation, since a special state, such as rest, hides more.
        x = end[0] + end[1] * np.cos(1.0 + np.arange(engine.n))
        engine.controls.spread[:] = end[1][:size]
    if problem.prior is not None and end is not None:
        free &= end[1] > 0  # a state that is known exactly needs no sensor
    if not free.any() or not np.isfinite(x).all():
        return []
    hidden = np.ones(free.sum(), bool)
    for mode in modes:  # a state is observed if any mode shows it
        if (own := _walk(problem, engine, mode, x, free)) is None:
            return []
        hidden &= own
    return [model.state_names[i] for i in np.flatnonzero(free)[hidden]]


class Unobserved:
    """The note on a run's unobserved states, if it has any. It is worked out when first asked for."""

    def __init__(self, problem: Problem, out: Output) -> None:
        end = (out.x[-1].copy(), np.sqrt(out.P[-1].diagonal())) if len(out.x) else None
        self._run: tuple[Problem, tuple[Floats, Floats] | None] | None = problem, end
        self._notes: tuple[str, ...] = ()

    def __call__(self) -> tuple[str, ...]:
        if (run := self._run) is not None:
            try:
                with np.errstate(all="ignore"):
                    names = _unobserved(*run)
            except Exception:  # the path is ours, and may leave the domain of a user's function
                names = []
            if names:
                what = f"{listed(names)}, or some combination of them" if len(names) > 1 else names[0]
                self._notes = (
                    f"The sensors do not observe, or barely observe, {what}. Innovations cannot show an error "
                    "there, so the filter may be far more wrong than it claims. Another sensor or a reference "
                    "would show it.",
                )
            self._run = None
        return self._notes

    def __getstate__(self) -> dict[str, Any]:
        """A log travels without its model."""
        return {"_notes": self(), "_run": None}
