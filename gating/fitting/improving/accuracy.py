"""Keep each sensor's stated accuracy: as a wander where one shows, and else under a margin."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.extension import with_errors
from gating.fitting.extensions.wander import can_wander, wander_of
from gating.fitting.improving.fitting import Trial
from gating.fitting.improving.search import HeldOut
from gating.fitting.rows.stated import Stated, scatter, variances
from gating.fitting.search import Move

_TAUS = 5  # starts, from a few steps to far longer than the log
_WANDER = SENSOR_ERRORS["wander"]


def _widened(judge: HeldOut, best: Trial, name: str, stated: Stated) -> Move:
    """With all that the scatter leaves of the stated variance in the wander, of which only tau is then fitted."""
    model, pace, item = best.model, judge.logs.paces[name], _WANDER.item(name)
    std = np.sqrt(np.maximum(stated.totals[name] - scatter(stated.problems, model, name), 0) * model.margin)
    taus = np.geomspace(10 * pace.step, 30 * pace.duration, _TAUS)
    starts = tuple(with_errors(model, name, wander=wander_of(std, tau)) for tau in taus)
    return replace(
        best.move, starts=starts, free=(*(own for own in best.move.free if own != item), f"{item}[tau]")
    )


def keep_stated(judge: HeldOut, best: Trial, stated: Stated, whole: bool) -> Trial:
    """The search's choice, changed so that a margin can cover the rest. With ``whole``, it leaves no rest.

    Nor does it beside a wander that holds a stated variance, since a margin would multiply that wander too.
    So the position's sensors come first, and if they show no wander, the margin serves all.
    """
    locating = [name for name in judge.logs.paces if best.model.sensors[name]._locates]
    for name in dict.fromkeys([*locating, *judge.logs.paces]):
        pace, needs_margin = judge.logs.paces[name], locating and name not in locating and not whole
        held = judge.given.sensors[name].wander or judge.logs.constraints.holds_noise(name)
        if held or needs_margin or not (can_wander(best.model, name) and stated.is_cut(best.model, [name])):
            continue
        for trial in judge.fit([_widened(judge, best, name, stated)]):
            had = bool(best.model.sensors[name].wander)
            parts = best.parts if had else (*best.parts, _WANDER.part(name, best.model))
            judge.tried.append(replace(trial, parts=(*parts, "within the stated accuracy")))
            if had or (judge.lead(trial, best) > 0 and trial.model.sensors[name].wander.tau < pace.duration):
                best, whole = replace(trial, parts=parts), True
    floors = {
        name: factors.max() * (own := variances(stated.problems, best.model, name))[own > 0].min()
        for name, factors in stated.floors(best.model, whole).items()
        if factors.any()
    }
    move = replace(best.move, starts=(best.model,), floors=floors)
    floored = next(iter(judge.fit([move], seconds=math.inf)), replace(best, move=move))
    judge.tried.append(best := replace(floored, parts=best.parts))
    return best
