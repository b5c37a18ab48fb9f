"""Keep each sensor's stated accuracy: as a wander where one shows, and else under a margin."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gating.improving.fitting import Move
from gating.improving.parts import can_wander, with_errors
from gating.improving.search import Search
from gating.models.wander import Wander
from gating.tuning.stated import Stated, scatter, variances

_TAUS = 5  # starts, from a few steps to far longer than the log


def _widened(search: Search, name: str, stated: Stated) -> Move:
    """With all that the scatter leaves of the stated variance in the wander, of which only tau is then fitted."""
    model, move, pace = search.best.model, search.best.move, search.logs.paces[name]
    std = np.sqrt(np.maximum(stated.totals[name] - scatter(stated.problems, model, name), 0) * model.margin)
    taus = np.geomspace(10 * pace.step, 30 * pace.duration, _TAUS)
    starts = [with_errors(model, name, wander=Wander(std if np.ptp(std) else std[0], tau)) for tau in taus]
    free = (*(own for own in move.free if own != f"wander[{name}]"), f"wander[{name}][tau]")
    return replace(move, starts=tuple(starts), free=free)


def keep_stated(search: Search, stated: Stated, whole: bool) -> None:
    """Change the search's choice, so that a margin can cover the rest. With ``whole``, it leaves no rest.

    Nor does it beside a wander that holds a stated variance, since a margin would multiply that wander too.
    """
    held = search.logs.constraints
    for name in search.logs.paces:
        model = search.best.model
        if search.given.sensors[name].wander or held.holds_noise(name) or not stated.is_cut(model, [name]):
            continue
        for trial in search.fit([_widened(search, name, stated)] * can_wander(model, name)):
            parts, tau = search.parts, trial.model.sensors[name].wander.tau
            if not model.sensors[name].wander:
                parts = (*parts, "wander" + f" on {name}" * (len(model.sensors) > 1))
            search.tried.append(((*parts, "within the stated accuracy"), trial))
            shows = search.lead(trial, search.best) > 0 and tau < search.logs.paces[name].duration
            if shows or parts == search.parts:
                search.take(parts, trial)
                whole = True
    model, floors = search.best.model, {}
    for name, factors in stated.floors(model, whole).items():
        if factors.any():
            floors[name] = factors.max() * (own := variances(stated.problems, model, name))[own > 0].min()
    for trial in search.fit([replace(search.best.move, starts=(model,), floors=floors)]):
        search.tried.append((search.parts, trial))
        search.take(search.parts, trial)
