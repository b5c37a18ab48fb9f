"""Fit one candidate quickly, and cross-validate it."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating.errors import GatingError
from gating.fitting.budget import limited
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.improving.scoring import Logs
from gating.fitting.objective import Objective
from gating.fitting.optimiser import approach, survey
from gating.fitting.rows.stated import variances
from gating.fitting.search import Move
from gating.fitting.space import Freedom, Space
from gating.models.model import Model
from gating.models.motions.coordinated_turn import CoordinatedTurn
from gating.models.motions.ctrv import CTRV
from gating.models.motions.switching import Switching
from gating.models.motions.unicycle import Unicycle
from gating.models.parameters import RANGE, Setting

STEPS = 30
"""Of a whole climb."""
_ENOUGH = 0.1, 1e-3
"""A step that gains less than this log-likelihood, or this for each row, ends a climb. Neither could sway a choice."""
_LOCAL = 1.0
"""How far a half may draw θ from the fit of all rows. Further out, that fit's slopes mean nothing."""
_RAREST = 3
"""A mode that is added is kept from being expected in fewer rows than about this, or for less than a step."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted move. ``terms`` and ``regions`` are those of `Logs`, cross-validated."""

    move: Move
    model: Model
    parameters: int
    terms: Floats
    regions: Floats
    optimism: Floats
    """What each term gains under ``model``, where that was fitted to all rows."""
    parts: tuple[str, ...] = ()
    """The names of the moves that led to it."""


def _turn_noise(motion: Any, Q: str) -> Iterator[Setting]:
    """q_turn has other units than q, so one factor cannot serve both."""

    def write(index: int, own: Any, value: float) -> dict[str, Any]:
        modes = list(own.motions)
        modes[index] = modes[index]._with(q_turn=value)
        return {"motions": tuple(modes)}

    switches = isinstance(motion, Switching)
    for index, mode in enumerate(motion.motions if switches else [motion]):
        tied = isinstance(mode, CoordinatedTurn) or (isinstance(mode, Unicycle | CTRV) and Q == "scale")
        if tied and mode.q_turn:
            limits = (mode.q_turn * math.exp(-RANGE), mode.q_turn * math.exp(RANGE))
            name = f"q_turn[{motion._labels[index]}]" if switches else "q_turn"
            writer = partial(write, index) if switches else lambda _, value: {"q_turn": value}
            yield Setting(
                name, "variance", mode.q_turn, 1.0, limits, writer, logarithmic=True, variances=1, power=1
            )


def space_for(model: Model, move: Move, logs: Logs) -> Space:
    """Every noise is free, and all that describes the modes. One sensor alone may have a level for each mode."""
    motion, free, held = model.motion, list(move.free), logs.constraints
    floors, bounds, R = (
        logs.floors | move.floors,
        held.bounds(model),
        {own: held.R(own) for own in model.sensors},
    )
    if isinstance(motion, Switching) and held.freedom.Q != "fixed":
        free += ["dwell", "share"] * (motion.transition is None)
        if motion._mode_count > held.given.motion._mode_count and np.ndim(motion.dwell) == 0:
            odds = min(_RAREST / logs.rows, 0.1)
            bounds |= {f"share[{label}]": (odds, 1 / odds) for label in motion._labels[1:]}
            bounds |= {"dwell": (min(own.step for own in logs.paces.values()), None)}
        for label in motion._labels[1:] if len(R) == 1 and not held.holds_noise(*R) else ():
            free.append(f"sensor_scale[{label}]")
            bounds |= {free[-1]: (1.0, None)} if floors else {}
    for name, floor in floors.items():
        if held.holds_noise(name) or not (own := variances(logs.problems, model, name)).any():
            continue
        if R[name] == "scale":
            bounds[f"R[{name}]"] = (floor / own[own > 0].min(), None)
        else:
            components = np.compress(own > 0, model.sensors[name]._component_names(motion))
            bounds |= {f"R[{name}][{component}]": (floor, None) for component in components}
    if len(model.sensors) > 1 and logs.references is None:  # delays are relative: name the late sensor
        delays = {SENSOR_ERRORS["delay"].item(name) for name in model.sensors}
        added = (item for item in free if item in delays and not held.asks_for(item))
        bounds |= dict.fromkeys(added, (0.0, None))
    Q = held.freedom.Q if Freedom.scaled(model).Q != "fixed" else "fixed"
    return Space(
        model, Freedom(Q, R, free, bounds), logs.paces, () if held.holds_motion else _turn_noise(motion, Q)
    )


def near_top(objective: Objective, theta: Floats, steps: int, care: float = 1.0) -> Floats:
    enough = max(_ENOUGH[0], _ENOUGH[1] * objective.rows)
    return approach(objective, theta, steps, enough / care).theta


def _others(space: Space, move: Move) -> Bools:
    """The parameters that are not of the sensor whose error the move adds."""
    owners = {
        own for name, own in zip(space.names, space.owners, strict=True) if name.startswith(move.free[-1:])
    }
    return np.array([own not in owners for own in space.owners])


def tried(move: Move, logs: Logs, both: bool, heat: bool = False, far: bool = False) -> Trial:
    """Fit on half the rows and score on the others; with ``both``, then the other way round too.

    Where halves are interleaved, both fits start from that of all rows, and so take one scoring step, on its slopes.
    ``far`` is for a start that may be wrong by orders of magnitude. A ``heat`` takes two steps, and for a sensor's
    error moves only the sensor's own parameters. It does not part interleaved halves.
    """
    few, shared = logs.fronts or logs, both and logs.references is None
    first = np.ones(few.rows, bool) if logs.fronts else logs.settled & (logs.half | shared)
    starts = [few.likelihood(space_for(model, move, logs)) for model in move.starts]
    start = (
        max(starts, key=lambda own: few.objective(own).on(first)(own.space.origin))
        if starts[1:]
        else starts[0]
    )
    space, whole = start.space, logs.likelihood(start.space) if logs.fronts else start
    fitted = few.objective(start).remembering()
    scored = logs.objective(whole) if logs.fronts else fitted
    theta = survey(fitted.on(first), space.origin).theta if far else space.origin
    brief = heat and bool(move.error)
    held, steps = _others(space, move) & brief, 1 if brief and not both else 2 if heat else STEPS
    theta = near_top(fitted.on(first).holding(held, theta), theta, steps)
    folds = [(theta, ~logs.half)]
    if shared and heat:
        folds = [(theta, np.ones(logs.rows, bool))]
    elif shared:
        folds = [
            (approach(fitted.on(first & own).around(theta, _LOCAL), theta, 1, 0.0).theta, ~own)
            for own in (logs.half, ~logs.half)
        ]
    elif both:
        theta = near_top(fitted.on(logs.settled & ~logs.half).holding(held, theta), theta, steps)
        folds.append((theta, logs.half))
    terms = np.sum([scored.on(rows & logs.settled).terms(own) for own, rows in folds], axis=0)
    regions = np.sum([np.where(rows, logs.regions(whole, own), 0.0) for own, rows in folds], axis=0)
    optimism = scored.on(logs.settled).terms(theta) - terms if shared else np.zeros(logs.rows)
    return Trial(move, space.model(theta), len(theta), terms, regions, optimism)


def attempted(move: Move, logs: Logs, both: bool, heat: bool, deadline: float) -> Trial | None:
    """None for a model that cannot filter these logs, or that is not begun by the ``deadline`` on the wall's clock."""
    if (seconds := deadline - time.time()) <= 0:
        return None
    try:
        with limited(seconds if seconds < math.inf else None, own=False):
            trial = tried(move, logs, both, heat)
    except GatingError:
        return None
    return trial if np.isfinite(trial.terms).all() else None
