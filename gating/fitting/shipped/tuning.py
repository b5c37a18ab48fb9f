"""`tune` for a function."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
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
from gating.fitting.objectives.outcomes import Outcome
from gating.fitting.parameters import Parameter
from gating.fitting.shipped.floors import Choice, chosen
from gating.fitting.shipped.outputs import Outputs
from gating.fitting.shipped.runner import Runner
from gating.fitting.shipped.scoring import NEGLIGIBLE, Climb, climbed
from gating.fitting.shipped.settings import Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FunctionFit(Fit):
    """A `Fit` of the user's own filter. Its ``model`` is None.

    Attributes
    ----------
    values : dict of float
        What to give the filter. ``parameters`` has the same, with their intervals.
    runs : int
        How many times the filter was run on its logs.
    margin : float
        The factor by which the values make S larger than the scatter needs. Give it to `check`.
    """

    values: dict[str, float]
    runs: int
    margin: float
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


def _with_starts(choice: Choice, settings: Settings, runner: Runner) -> Outcome:
    """What the data leave open goes back to its start, where a run shows that to cost nothing."""
    best, moved = choice.run, choice.top.is_open(settings) & (choice.run.values != settings.start)
    for i in np.flatnonzero(moved & choice.top.converged):
        if runner.count < runner.max_runs and budget.seconds_left():
            (new,) = runner.each([np.where(np.arange(len(best.values)) == i, settings.start, best.values)])
            best = new if new is not None and choice.run.gain_of(new) > -NEGLIGIBLE else best
    return best


def _parameters(values: Floats, choice: Choice, settings: Settings, alpha: float) -> dict[str, Parameter]:
    """A narrow interval is even in the logarithm. Under a floor, the top may lie anywhere."""
    reaches = stdtrit(19, 1 - alpha / 2) * np.where(choice.top.converged, choice.top.errors, math.inf)
    found = {}
    for i, (at, reach, value) in enumerate(np.column_stack([choice.run.values, reaches, values]).tolist()):
        low, high = at - reach, at + reach
        if settings.positive[i]:
            low, high = (
                (0.0, at * math.sqrt(1 + 2 * reach))
                if reach > 1
                else (at / math.exp(reach), at * math.exp(reach))
            )
            high = math.inf if high > 1e8 * at else high
        if not settings.guarded[i]:
            low = max(low, settings.low[i])
        elif choice.floored and at == settings.start[i]:
            low = 0.0
        high = high if math.isinf(high) and settings.positive[i] else min(high, settings.high[i])
        found[settings.names[i]] = Parameter(
            value, (float(min(low, value)), float(max(high, value))), "value"
        )
    return found


def _warnings(values: Floats, choice: Choice, settings: Settings, runner: Runner) -> list[str]:
    def those(which: Any) -> str:
        return listed([*np.compress(which, settings.names)], 20)

    climb = choice.top
    idle = np.isin(np.arange(len(settings.names)), [*climb.idle])
    unknown = climb.is_open(settings) & ~idle & climb.converged
    held = settings.guarded & choice.floored & (values <= settings.start) & ~idle & ~unknown & climb.converged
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
            "Slow sensor error is not ruled out, so the start is kept for {}. A lower bound, or white=True (--white), "
            "allows a fall.",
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
        choice = chosen(top, settings, runner, outputs) if floored else Choice(top, top.best, False)
        best = _with_starts(choice, settings, runner)
    warnings = _warnings(best.values, choice, settings, runner)
    if again is not None and not first.is_same(again):
        text = "The filter is not deterministic: two runs with the same values differ. Fix its seed, and tune again."
        warnings.insert(0, Note(text, About.UNCONVERGED))
    before = outputs.verdict(first, alpha)
    judged = ((first, 1.0), (best, choice.margin)) if outputs.holdout else ()
    held_out = [outputs.verdict(own, alpha * MODEL_SHARE, "held-out", margin) for own, margin in judged]
    no_model: Any = None
    return FunctionFit(
        no_model,
        _parameters(best.values, choice, settings, alpha),
        best.log_likelihood,
        tuple(warnings),
        (),
        partial(_itself, before),
        outputs.verdict(best, alpha * MODEL_SHARE, "fitted", choice.margin),
        held_out[1] if held_out else None,
        alpha,
        None,
        _held_out_before=partial(_itself, held_out[0]) if held_out else None,
        values=settings.named(best.values),
        runs=runner.count,
        margin=choice.margin,
        _start=settings.named(settings.start),
    )


def _itself(verdict: Any) -> Any:
    return verdict
