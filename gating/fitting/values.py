"""From the top of a likelihood to named parameters, with a warning on each that cannot be trusted."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gating._base.arguments import Bools, Floats
from gating._base.notes import About, Note, detail
from gating._base.printing import listed, number
from gating.fitting import budget
from gating.fitting.intervals import Uncertainty
from gating.fitting.parameters import Parameter, Parameters
from gating.models.parameters import Setting

_NEGLIGIBLE = 0.1
"""A variance that collapses is put where it costs this much log-likelihood, because 0 is unsafe to run."""
_FAR = math.log(10)
"""A variance is left open if the given value fits as well as a top that is this far from it."""
_SLIGHT = 0.1
"""In log-likelihood a row: the most that is paid to keep a given variance from running off to infinity."""


def _correlation(space: Parameters, uncertainty: Uncertainty, index: int, alpha: float) -> Parameter:
    """By the delta method on Fisher's z."""
    theta = uncertainty.optimum.theta

    def fisher(point: Floats) -> float:
        return math.atanh(float(np.clip(space.values(point)[index], -1 + 1e-15, 1 - 1e-15)))

    slope = (
        np.array([fisher(theta + step) - fisher(theta - step) for step in 1e-4 * np.eye(len(theta))]) / 2e-4
    )
    centre, width = fisher(theta), ndtri(1 - alpha / 2) * math.sqrt(slope @ uncertainty.cov @ slope)
    ends = float(centre - width), float(centre + width)
    if space.limited[index].any():  # its θ is then Fisher's z itself
        ends = uncertainty.interval(index, alpha) if uncertainty.side(index) else ends
    low, high = np.clip(np.tanh(ends), *space.limits[index]).tolist()
    return Parameter(min(max(math.tanh(centre), low), high), (low, high), "correlation")


def _value(space: Parameters, index: int, theta: float) -> float:
    """Of a parameter that is no correlation."""
    block, place = space.block_of(index)
    if isinstance(block, Setting):
        value = block.values(np.array([theta]))[0]
    else:
        start = float(block.values(np.zeros(len(block.names)))[place])
        value = start * math.exp(min(theta, 700) if theta < math.inf else theta)
    return float(np.clip(value, *space.limits[index]))


def _horizon(space: Parameters, index: int) -> float | None:
    return block.horizon if isinstance(block := space.block_of(index)[0], Setting) else None


def _outlasts_log(space: Parameters, index: int, theta: float) -> bool:
    return (horizon := _horizon(space, index)) is not None and _value(space, index, theta) > horizon


def _is_untold(space: Parameters, uncertainty: Uncertainty, index: int, z: float) -> bool:
    """Whether the data leave a delay, an offset, a scale or a tau open."""
    theta, (low, high) = uncertainty.optimum.theta[index], space.bounds[index]
    if low == high:
        return False
    if _outlasts_log(space, index, theta):
        return True
    if side := uncertainty.side(index):
        return uncertainty.end(index, -side, z) == -side * math.inf and not space.limited[index].all()
    block = space.block_of(index)[0]
    lost = block.lost if isinstance(block, Setting) and block.lost else np.ptp(block.bounds) / (4 * z)
    return bool(uncertainty.error(index) > lost)


def _interval(space: Parameters, uncertainty: Uncertainty, index: int, alpha: float) -> tuple[float, float]:
    """In the parameter's own units."""
    z, centre = float(ndtri(1 - alpha / 2)), float(uncertainty.optimum.theta[index])
    if _outlasts_log(space, index, centre):
        ends = uncertainty.end(index, -1, z), math.inf
    elif space.is_variance[index] or _horizon(space, index) or uncertainty.side(index):
        ends = uncertainty.interval(index, alpha)
    else:
        half = z * math.sqrt(uncertainty.cov[index, index])
        ends = centre - half, centre + half
    return _values(space, index, ends)


def _values(space: Parameters, index: int, ends: tuple[float, float]) -> tuple[float, float]:
    return _value(space, index, ends[0]), _value(space, index, ends[1])


def _untold_warning(space: Parameters, untold: list[int], restored: list[int]) -> str:
    left, rest = ([space.names[i] for i in untold if (i in restored) == own] for own in (True, False))
    return (
        f"The data cannot tell {listed([space.names[i] for i in untold], 20)}: very different values fit as well. "
        + f"The model keeps the given value of {listed(left or [''], 20)}. " * bool(left)
        + f"For {listed(rest or [''], 20)} the given value fits worse, so it has one that fits. " * bool(rest)
        + "A reference, another sensor or a longer log may settle it."
    )


def _bound_warning(space: Parameters, index: int, side: int) -> str:
    name, which = space.names[index], "lower" if side < 0 else "upper"
    if space.limited[index, int(side > 0)]:
        return f"{name} is held at its {which} bound. The other values are fitted around that."
    return f"{name} stopped at the {which} end of its search. Give bounds to look further."


def _left_open(space: Parameters, uncertainty: Uncertainty, exact: Bools, loss: float) -> dict[int, float]:
    """The variances that have no clear top, each with what it may cost to keep its given value."""
    found, theta, given = {}, uncertainty.optimum.theta, space.origin
    for i in np.flatnonzero(space.is_variance & ~exact).tolist():
        far = abs(theta[i] - given[i]) > _FAR
        if far and theta[i] > given[i] and not uncertainty.vanished[i] and uncertainty.runs_away(i):
            found[i] = max(loss, _SLIGHT * uncertainty.objective.rows)
            continue
        topless = uncertainty.is_unknown(i) or (uncertainty.vanished[i] and not space.limited[i, 0])
        if topless or (far and uncertainty.loss(i, given[i], refit=False) * uncertainty.widening[i] < loss):
            found[i] = loss
    return found


def _handed(
    space: Parameters, uncertainty: Uncertainty, exact: Bools, alpha: float, untold: list[int]
) -> tuple[Floats, list[int], dict[int, Callable[[], tuple[float, float]]]]:
    """The θ to hand over, those that keep their given value, and the interval of each that is not at its top."""
    z, given = float(ndtri(1 - alpha / 2)), space.origin
    doubtful = _left_open(space, uncertainty, exact, z * z / 2)
    theta, kept = uncertainty.restored(dict.fromkeys(untold, z * z / 2) | doubtful, given)
    ends: dict[int, tuple[float, float]] = {}
    for i in untold:
        if i in kept or not _outlasts_log(space, i, theta[i]):
            ends[i] = -math.inf, math.inf
    for i in np.flatnonzero(space.is_variance).tolist():
        if exact[i] or uncertainty.idle[i]:
            theta[i], ends[i] = given[i], (-math.inf, math.inf)
        elif uncertainty.vanished[i] and not space.limited[i, 0]:
            ends[i] = -math.inf, uncertainty.interval(i, alpha)[1]
            if i not in kept:
                theta[i] = min(uncertainty.reach(i, 1, _NEGLIGIBLE, False), ends[i][1], space.bounds[i, 1])
        elif i in kept:
            ends[i] = -math.inf, math.inf
        elif uncertainty.vanished[i]:
            theta[i] = space.bounds[i, 0]
        elif doubtful.get(i, 0) > z * z / 2:  # the least value on its plateau
            theta[i] = max(uncertainty.reach(i, -1, z * z / 2, False), given[i])
            ends[i] = theta[i], math.inf
    return theta, kept, {i: partial(_values, space, i, own) for i, own in ends.items()}


def _times(find: Callable[[], tuple[float, float]], factor: float) -> tuple[float, float]:
    low, high = find()
    return low * factor, high * factor


class Described(NamedTuple):
    theta: Floats
    """To hand over, before any margin."""
    growth: float
    parameters: dict[str, Parameter]
    warnings: list[str]


def describe(
    space: Parameters,
    uncertainty: Uncertainty,
    exact: Bools,
    alpha: float,
    growth_at: Callable[[Floats], float] | None = None,
) -> Described:
    """``exact`` marks those that fell without limit. ``growth_at`` gives the factor by which the margin must grow."""
    if budget.stopped():
        theta = uncertainty.optimum.theta.copy()
        c = 1.0 if growth_at is None else growth_at(theta)
        values = (space.values(theta) * c**space.powers).tolist()
        ends = (
            _values(space, i, (-math.inf, math.inf)) if own != "correlation" else (-1.0, 1.0)
            for i, own in enumerate(space.kinds)
        )
        found = dict(zip(space.names, map(Parameter, values, ends, space.kinds), strict=True))
        return Described(theta, c, found, budget.stopped())
    kinds, z = space.kinds, float(ndtri(1 - alpha / 2))
    settings = [i for i, kind in enumerate(kinds) if kind != "correlation" and not space.is_variance[i]]
    untold = [i for i in settings if _is_untold(space, uncertainty, i, z)]
    theta, restored, fixed = _handed(space, uncertainty, exact, alpha, untold)
    c = 1.0 if growth_at is None else growth_at(theta)
    growth = c**space.powers
    idle = np.flatnonzero(uncertainty.idle[: len(kinds)])
    theta[idle] -= math.log(c)  # nothing is there for a margin to cover
    parameters, unknown, kept = {}, [], []
    warnings = [_untold_warning(space, untold, restored)] if untold else []
    for i, name in enumerate(space.names):
        side = -1 if uncertainty.vanished[i] and space.limited[i, 0] else uncertainty.side(i)
        if kinds[i] == "correlation":
            parameters[name] = _correlation(space, uncertainty, i, alpha)
            if side and space.limited[i, int(side > 0)]:
                warnings.append(_bound_warning(space, i, side))
            elif np.ptp(parameters[name].interval) > 1.9:
                unknown.append(name)
            continue
        find = partial(
            _times, fixed.get(i, partial(_interval, space, uncertainty, i, alpha)), growth[i].item()
        )
        value, times = _value(space, i, theta[i]) * growth[i].item(), "×" if kinds[i] == "factor" else ""
        parameters[name] = Parameter._deferred(value, find, kinds[i])
        if kinds[i] == "sign":
            continue
        if side and i not in fixed:
            if i not in untold and not (side < 0 and space.floored[i]):
                warnings.append(_bound_warning(space, i, side))
        elif i in settings:
            continue
        elif exact[i]:
            text = f"{name} collapses to zero, as the model predicts the measurements exactly, so it is left as given."
            warnings.append(Note(text, About.COLLAPSE))
        elif uncertainty.idle[i] or (i in restored and not uncertainty.vanished[i]):
            kept.append(name)
        elif uncertainty.is_unknown(i):
            unknown.append(name)
        elif uncertainty.vanished[i]:
            why = (
                "The state may be steady." if space.owners[i] is None else "The sensor may smooth its output."
            )
            text = (
                f"{name} collapses to zero: anything below {times}{number(find()[1], 2)} fits, and the model has "
                f"{times}{number(value, 2)}. {why}"
            )
            warnings.append(Note(text, About.COLLAPSE))
        elif not space.limited[i, 0] and uncertainty.may_be_zero(i, alpha):
            warnings.append(
                detail(f"The data cannot identify {name} from below: it may be 0.", About.UNIDENTIFIED)
            )
    for names, rest in (
        (kept, "so the model keeps the given value" + ", times the margin" * (c != 1)),
        (unknown, "so fix what you know, or log more"),
    ):
        if names:
            warnings.append(
                Note(f"The data cannot identify {listed(names, 20)}, {rest}.", About.UNIDENTIFIED)
            )
    if not uncertainty.optimum.converged and not exact.any():
        text = "The fit did not converge, so better values may lie outside the intervals."
        warnings.append(Note(text, About.UNCONVERGED))
    return Described(theta, c, parameters, warnings)
