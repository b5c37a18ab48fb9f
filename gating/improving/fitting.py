"""Fit one candidate quickly, and score it on the rows that its fit did not use."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating.errors import GatingError
from gating.improving.scoring import Logs
from gating.models.model import Model
from gating.models.motions.coordinated_turn import CoordinatedTurn
from gating.models.motions.ctrv import CTRV
from gating.models.motions.switching import Switching
from gating.models.motions.unicycle import Unicycle
from gating.models.parameters import RANGE, Setting
from gating.tuning.optimiser import Objective, survey
from gating.tuning.space import Freedom, Space
from gating.tuning.stated import variances

STEPS = 30
"""Of a whole climb."""
_ENOUGH = 0.1, 1e-3
"""A step that gains less than this log-likelihood, or this for each row, ends a climb. Neither could sway a choice."""
_RAREST = 3
"""A mode that is added is kept from being expected in fewer rows than about this, or for less than a step."""
_REACH = 3.0
"""The furthest that a step moves any parameter. A variance that leaps to nothing has no slope to come back on."""


@dataclass(frozen=True, eq=False)
class Move:
    """A model to try. It is fitted from the best of ``starts``, with the sensor errors in ``free``."""

    name: str
    starts: tuple[Model, ...]
    free: tuple[str, ...] = ()
    floors: dict[str, float] = field(default_factory=dict)
    """The least variance of a sensor, besides that of its rounding."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted move. ``terms`` and ``regions`` are those of `Logs`, on the rows that the fit did not use."""

    move: Move
    model: Model
    parameters: int
    terms: Floats
    regions: Floats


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
        added = (item for item in free if item.startswith("delay[") and not held.asks_for(item))
        bounds |= dict.fromkeys(added, (0.0, None))
    Q = held.freedom.Q if Freedom.scaled(model).Q != "fixed" else "fixed"
    return Space(
        model, Freedom(Q, R, free, bounds), logs.paces, () if held.holds_motion else _turn_noise(motion, Q)
    )


def scores(objective: Objective, theta: Floats, terms: Floats) -> Floats:
    """The slope of each row's term along each parameter, as (p, rows)."""
    steps = np.where(theta + objective.step > objective.bounds[:, 1], -objective.step, objective.step)
    with np.errstate(invalid="ignore"):
        found = [(objective.terms(theta + nudge) - terms) / nudge.sum() for nudge in np.diag(steps)]
    return np.nan_to_num(found, nan=0.0, posinf=0.0, neginf=0.0)


def ascend(objective: Objective, theta: Floats, steps: int, care: float = 1.0) -> Floats:
    """Near the top, by the method of Berndt, Hall, Hall and Hausman: the scores' scatter stands for the curvature.

    That overstates it where tails are heavy, so a step that gains is doubled for as long as it does.
    """
    terms = objective.terms(theta).copy()
    enough = max(_ENOUGH[0], _ENOUGH[1] * np.count_nonzero(terms)) / care
    for _ in range(steps if np.isfinite(terms).all() else 0):
        G, (low, high) = scores(objective, theta, terms), objective.bounds.T
        slope = G.sum(axis=1)
        free = ~(((theta <= low) & (slope < 0)) | ((theta >= high) & (slope > 0)))
        move = np.zeros(len(theta))
        move[free] = np.linalg.lstsq(G[free] @ G[free].T + 0.01 * np.eye(free.sum()), slope[free])[0]
        move, origin, height = move.clip(-_REACH, _REACH), theta, terms.sum()
        for lengths in ((1, 2, 4, 8), (1 / 3,), (1 / 10,), (1 / 50,)):
            for length in lengths:
                trial = objective.clipped(origin + (length * move).clip(-_REACH, _REACH))
                if not (moved := objective.terms(trial)).sum() > terms.sum():
                    break
                theta, terms = trial, moved.copy()
            if theta is not origin:
                break
        if terms.sum() - height < enough:
            break
    return theta


def _on(objective: Objective, rows: Bools) -> Objective:
    return replace(objective, terms=lambda theta: np.where(rows, objective.terms(theta), 0.0))


def tried(move: Move, logs: Logs, both: bool, steps: int = STEPS, far: bool = False) -> Trial:
    """Fit on half the rows and score on the others; with ``both``, then the other way round too.

    ``far`` is for a start that may be wrong by orders of magnitude.
    """
    few = logs.fronts or logs

    def fitted(likelihood: Any, half: Bools) -> Objective:
        return (
            few.objective(likelihood) if logs.fronts else _on(logs.objective(likelihood), half & logs.settled)
        )

    starts = [few.likelihood(space_for(model, move, logs)) for model in move.starts]
    start = max(starts, key=lambda own: fitted(own, logs.half)(own.space.origin)) if starts[1:] else starts[0]
    space, terms, regions = start.space, np.zeros(logs.rows), np.zeros(logs.rows)
    theta = survey(fitted(start, logs.half), space.origin).theta if far else space.origin
    whole = logs.likelihood(space) if logs.fronts else start
    for seen in (logs.half, ~logs.half)[: 1 + both]:
        theta = ascend(fitted(start, seen), theta, steps)
        regions[~seen] = logs.regions(whole, theta)[~seen]
        terms[~seen] = logs.objective(whole).terms(theta)[~seen]
    return Trial(move, space.model(theta), len(theta), np.where(logs.settled, terms, 0.0), regions)


def attempted(move: Move, logs: Logs, both: bool, steps: int) -> Trial | None:
    """None for a model that cannot filter these logs."""
    try:
        trial = tried(move, logs, both, steps)
    except GatingError:
        return None
    return trial if np.isfinite(trial.terms).all() else None
