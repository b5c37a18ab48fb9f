"""What to hand over when the likelihood would lower a parameter, and no reference shows that to be safe."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gating.fitting.objectives.outcomes import Outcome
from gating.fitting.shipped.outputs import Outputs
from gating.fitting.shipped.runner import Runner
from gating.fitting.shipped.scoring import NEGLIGIBLE, Climb, best_step, climbed
from gating.fitting.shipped.settings import Settings
from gating.fitting.whiteness import FEWEST_ROWS, FLOOR

_ALPHA = 0.01  # of the test that a log is white
_FIRM, _DEEP = 0.15, 4.0
"""To fall, a parameter must have a smaller standard error than the first. A sensor's may fall by at most the second."""


class Choice(NamedTuple):
    """The run to hand over, and the top that its intervals come from."""

    top: Climb
    run: Outcome
    floored: bool
    margin: float = 1.0


def _is_white(free: Climb, settings: Settings, outputs: Outputs) -> bool:
    """Slow error draws a sensor's noise far down, and may then pass every test. So no deep cut is taken as white."""
    assert free.slopes is not None
    values = free.best.values
    doubtful = (free.errors > _FIRM) | (~free.slopes.raises_gain() & (_DEEP * values < settings.start))
    if sum(len(own.t) for own in free.best.blocks.values()) < FEWEST_ROWS:
        return False
    fallen = settings.guarded & (values < settings.start)
    return (
        not (fallen & doubtful).any() and outputs.verdict(free.best, _ALPHA, "fitted").status == "consistent"
    )


def _with_margin(free: Climb, settings: Settings, runner: Runner) -> Choice | None:
    """A floor on one noise distorts the gains. One factor on all keeps the gains, and lifts each to its start."""
    values, firm = free.best.values, settings.positive & ~free.is_open(settings)
    if free.slopes is None or (powers := free.slopes.powers(firm)) is None:
        return None
    fallen = settings.guarded & (powers > 0) & (values < settings.start)
    margin = float(np.max((settings.start[fallen] / values[fallen]) ** (1 / powers[fallen]), initial=1.0))
    if not 1 < margin <= 1 / FLOOR or not runner.can_run(1):
        return None
    lifted = settings.floored().moved(values, (margin ** (2 * powers) - 1) / 2).clip(settings.floored().low)
    (run,) = runner.each([lifted])
    return None if run is None else Choice(free, run, False, float(f"{margin:.4g}"))


def chosen(top: Climb, settings: Settings, runner: Runner, outputs: Outputs) -> Choice:
    """``top`` has no parameter below its floor. It stays unless the floors matter, and something better is safe."""
    kept = Choice(top, top.best, True)
    if top.slopes is None or not top.converged:
        return kept
    if best_step(*top.slopes.quadratic(top.best), settings.room(top.best.values))[1] < NEGLIGIBLE:
        return kept
    if not (free := climbed(top, settings, runner)).converged:
        return kept
    if _is_white(free, settings, outputs):
        return Choice(free, free.best, False)
    return _with_margin(free, settings, runner) or kept
