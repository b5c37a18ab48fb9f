"""Whether a log shows its sensors' errors to be white, so that R may fall below the stated accuracy."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gating.diagnostics import check
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.rows.screen import Screen
from gating.fitting.rows.stated import Stated, scatter
from gating.fitting.space import Freedom
from gating.fitting.whiteness import FEWEST_ROWS
from gating.models.model import Model
from gating.models.wander import Wander

_ALPHA = 0.01
"""Of `check`, and of the test for a wander in all sensors together."""
_CUT = 0.7
"""A sensor that keeps this share of its stated variance has little room for a wander."""
_DEEP = 16.0
"""To divide a stated variance by more than this, the data must rule slow error out."""
_RULED_OUT, _ENOUGH_ROWS = -2.0, 1000
_TAUS = 30.0, 60.0
"""In seconds: of the wanders that stand for the rest of a stated variance, in a usual cut and in a deep one."""


def _may_mimic(problems: list[Problem], model: Model, stated: Stated | None) -> bool:
    """Whether modes or jitter, which can pass for a receiver's own smoothing, come with a deep cut of some R."""
    levels = model.motion.sensor_scale if model.motion._mode_count > 1 else np.ones(1)
    if len(levels) == 1 and not any(own.jitter for own in model.sensors.values()):
        return False
    totals = stated.totals if stated else {}
    deep = any((own > _DEEP * scatter(problems, model, name)).any() for name, own in totals.items())
    return deep or bool(levels.max() > _DEEP**2 * levels.min())


def shows_white(problems: list[Problem], model: Model, stated: Stated | None) -> bool:
    """``model`` is the plain fit to these logs, which hold no outliers.

    It must pass `check`, and also the score test for a wander, which is far keener on slow error. The shorter
    the log, the more clearly it must prefer white errors to a wander that makes up the stated variance.
    """
    if model.margin > 1 or model._wanders():
        return False
    problems, paces = [replace(runs.under(own, model), gate=None) for own in problems], runs.paces(problems)
    logs = [runs.filtered(own, model)[0] for own in problems]
    if (rows := sum(np.count_nonzero(log.dof) for log in logs)) < FEWEST_ROWS:
        return False
    if check(logs, alpha=_ALPHA).status != "consistent":
        return False
    if stated is not None:
        paces = {
            k: own
            for k, own in paces.items()
            if (scatter(problems, model, k) < _CUT * stated.totals[k]).any()
        }
    if not paces:
        return True
    if _may_mimic(problems, model, stated):
        return False
    screen = Screen(problems, model, Freedom.scaled(model), paces)
    for name, total in stated.totals.items() if stated else ():
        if name in paces:
            deep = bool((total > _DEEP * (white := scatter(problems, model, name))).any())
            slow = Wander(np.sqrt((total - white).clip(0)), max(_TAUS[deep], 10 * paces[name].step))
            if screen.gain_of(name, slow) > (_RULED_OUT if deep else min(2.5 * rows / _ENOUGH_ROWS - 1.5, 1)):
                return False
    return all(lead.p > _ALPHA / len(paces) for lead in screen.leads(SENSOR_ERRORS["wander"]).values())
