"""`tune` for a function."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from gating._base.arguments import Floats, real, whole
from gating._base.notes import About, Note, detail
from gating._base.printing import counted, listed
from gating._base.progress import showing
from gating.diagnostics.resolve import MODEL_SHARE
from gating.fitting import budget
from gating.fitting.fit import Fit
from gating.fitting.parameters import Parameter
from gating.fitting.rows.white import FEWEST_ROWS
from gating.fitting.shipped.outputs import Outputs
from gating.fitting.shipped.runner import Runner
from gating.fitting.shipped.scoring import Climb, best_step, climbed, errors_of
from gating.fitting.shipped.settings import Settings

_OPEN = 0.5
"""A parameter is left open if its step has a larger standard error. For a linear one, it is a share of its range."""
_NEGLIGIBLE = 2.0  # in log-likelihood
_DEEP = 4.0
_WHITE_ALPHA, _FIRM = 0.01, 0.15
"""The test that a log is white, and the largest standard error of a parameter that may then fall."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FunctionFit(Fit):
    """A `Fit` of the user's own filter. Its ``model`` is None.

    Attributes
    ----------
    values : dict of float
        What to give the filter. ``parameters`` has the same, with their intervals.
    runs : int
        How many times the filter was run on its logs.
    """

    values: dict[str, float]
    runs: int
    _start: Mapping[str, float]
    _presenter = "functions"


class Limits(NamedTuple):
    max_runs: float = math.inf
    timeout: float | None = None
    workers: int | None = None
    client: Any = None


def limits_of(max_runs: int | None, timeout: float | None, workers: int | None, client: Any) -> Limits:
    return Limits(
        math.inf if max_runs is None else whole(max_runs, "max_runs"),
        None if timeout is None else real(timeout, "timeout", least=1e-3),
        None if workers is None else whole(workers, "workers"),
        client,
    )


def _errors(climb: Climb) -> Floats:
    unknown = np.full(len(climb.best.values), math.inf)
    return unknown if climb.slopes is None else errors_of(*climb.slopes.quadratic(climb.best))[0]


def _is_open(climb: Climb, settings: Settings) -> Any:
    return _errors(climb) > _OPEN * np.where(settings.positive, 1.0, settings.span)


def _if_white(climb: Climb, settings: Settings, runner: Runner, outputs: Outputs) -> Climb | None:
    """The top with no floors, if the floors matter, and the log there shows its errors to be white.

    Slow error draws a sensor's noise far down, and may then pass every test. So a deep cut is never taken as white.
    """
    best = climb.best
    if climb.slopes is None or sum(len(own.t) for own in best.blocks.values()) < FEWEST_ROWS:
        return None
    scores, information = climb.slopes.quadratic(best)
    if best_step(scores, information, settings.room(best.values))[1] < _NEGLIGIBLE:
        return None
    free = climbed(climb, settings, runner)
    fallen = settings.guarded & (free.best.values < settings.start)
    if not free.converged or free.slopes is None or (fallen & (_errors(free) > _FIRM)).any():
        return None
    if (fallen & ~free.slopes.raises_gain() & (_DEEP * free.best.values < settings.start)).any():
        return None
    return free if outputs.verdict(free.best, _WHITE_ALPHA, "fitted").status == "consistent" else None


def _with_starts(climb: Climb, settings: Settings, runner: Runner) -> Climb:
    """What the data leave open goes back to its start, where a run shows that to cost nothing."""
    best = climb.best
    for i in (
        np.flatnonzero(_is_open(climb, settings) & (best.values != settings.start)) if climb.converged else ()
    ):
        if runner.count < runner.max_runs and budget.seconds_left():
            (new,) = runner.each([np.where(np.arange(len(best.values)) == i, settings.start, best.values)])
            best = new if new is not None and climb.best.gain_of(new) > -_NEGLIGIBLE else best
    return replace(climb, best=best)


def _parameters(climb: Climb, top: Climb, settings: Settings, alpha: float) -> dict[str, Parameter]:
    """The intervals lie about the ``top``. One that is narrow is even in the logarithm."""
    half, at = stdtrit(19, 1 - alpha / 2) * _errors(top) if top.converged else math.inf, top.best.values
    found = {}
    for i, (name, reach) in enumerate(
        zip(settings.names, np.broadcast_to(half, at.shape).tolist(), strict=True)
    ):
        ends, value = (at[i] - reach, at[i] + reach), float(climb.best.values[i])
        if settings.positive[i]:
            ends = (
                (0.0, at[i] * math.sqrt(1 + 2 * reach))
                if reach > 1
                else (at[i] / math.exp(reach), at[i] * math.exp(reach))
            )
        low = ends[0] if settings.guarded[i] else max(ends[0], settings.low[i])
        high = math.inf if settings.positive[i] and ends[1] > 1e8 * at[i] else min(ends[1], settings.high[i])
        found[name] = Parameter(value, (float(min(low, value)), float(max(high, value))), "value")
    return found


def _warnings(climb: Climb, settings: Settings, floored: bool, runner: Runner) -> list[str]:
    def those(which: Any) -> str:
        return listed([*np.compress(which, settings.names)], 20)

    values, idle = climb.best.values, np.isin(np.arange(len(settings.names)), [*climb.idle])
    unknown = _is_open(climb, settings) & ~idle & climb.converged
    held = settings.guarded & floored & (values <= settings.start) & ~idle & ~unknown & climb.converged
    bounded = ((values <= settings.low) | (values >= settings.high)) & ~idle & ~unknown
    warnings = budget.stopped()
    if not climb.converged and not warnings:
        why = "used up its runs" if runner.is_spent else "did not settle"
        warnings.append(
            Note(f"The fit {why}, so this is its best result so far, with no intervals.", About.STOPPED)
        )
    notes = (
        (idle, "Changing {} changes nothing. Check that the filter reads it.", About.DISUSE),
        (unknown, "The data leave {} open.", About.UNIDENTIFIED),
        (
            held,
            "The log is not shown to be white, so {} keeps its start. A lower bound, or --white, lets it fall.",
            About.ANYTHING,
        ),
        (bounded, "{} stopped at a bound.", About.ANYTHING),
    )
    warnings += [Note(text.format(those(which)), subject) for which, text, subject in notes if which.any()]
    if failures := runner.failures:
        warnings += [
            f"{counted(len(failures), 'run')} failed, and counted as bad.",
            detail(f"The first failure: {failures[0]}"),
        ]
    return warnings


def tune_function(
    run: Callable[..., Any],
    settings: Settings,
    outputs: Outputs,
    white: bool,
    alpha: float,
    limits: Limits,
    progress: bool,
) -> FunctionFit:
    """The search keeps its floors first, so that a fit which is cut short is safe."""
    with showing(progress, "runs") as advance:
        runner = Runner(run, outputs.read, settings, advance, *limits)
        first = runner.first()
        again = runner.each([settings.start])[0] if runner.can_run(1) else None
        floored = not white and outputs.truth is None
        top = climbed(Climb(first), settings.floored() if floored else settings, runner)
        if floored and top.converged and (free := _if_white(top, settings, runner, outputs)):
            top, floored = free, False
        best = (climb := _with_starts(top, settings, runner)).best
    warnings = _warnings(replace(top, best=best), settings, floored, runner)
    if again is not None and not first.is_same(again):
        text = "The filter is not deterministic: two runs with the same values differ. Fix its seed, and tune again."
        warnings.insert(0, Note(text, About.UNCONVERGED))
    before = outputs.verdict(first, alpha)
    held_out = [
        outputs.verdict(own, alpha * MODEL_SHARE, "held-out") for own in (first, best) if outputs.holdout
    ]
    no_model: Any = None
    return FunctionFit(
        no_model,
        _parameters(climb, top, settings, alpha),
        best.log_likelihood,
        tuple(warnings),
        (),
        partial(_itself, before),
        outputs.verdict(best, alpha * MODEL_SHARE, "fitted"),
        held_out[1] if held_out else None,
        alpha,
        None,
        _held_out_before=partial(_itself, held_out[0]) if held_out else None,
        values=settings.named(best.values),
        runs=runner.count,
        _start=settings.named(settings.start),
    )


def _itself(verdict: Any) -> Any:
    return verdict
