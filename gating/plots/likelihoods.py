"""The likelihood over Q and R."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.interpolate import RectBivariateSpline

from gating._base.arguments import Floats, instance
from gating.errors import GatingError
from gating.fitting.fit import Fit
from gating.models.parameters import Covariance
from gating.plots.style import BLUE, GREEN, RED, axes, finish, plain_log, text


def _interval(fit: Fit, name: str) -> Floats:
    """A parameter's interval as log-factors on its value. NaN if it has no ends, or the block has several."""
    own = fit.parameters.get(name)
    if own is None or not 0 < own.interval[0] <= own.value <= own.interval[1] < np.inf:
        return np.full(2, np.nan)
    return np.asarray(np.log(np.divide(own.interval, own.value)))


def _grid(start: float, interval: Floats, count: int) -> Floats:
    """Log-factors about the top, closest near it, that reach past the start and the interval."""
    marks = np.r_[-1.0, 1.0, 1.25 * start, 1.6 * interval]
    low, high = np.arcsinh(5 * np.nanmin(marks)), np.arcsinh(5 * np.nanmax(marks))
    return np.asarray(np.sinh(np.r_[np.linspace(low, 0, count + 1), np.linspace(0, high, count + 1)[1:]]) / 5)


def _along_first(fit: Fit, ax: Any) -> Any:
    """With Q and R fixed: the likelihood along the first parameter, within its bounds."""
    assert fit._top is not None
    objective, optimum, space = fit._top
    block, top, line = space.blocks[0], optimum.theta[0], np.eye(len(optimum.theta))[0]
    ends = np.array([block.theta_for(0, end) for end in fit.parameters[space.names[0]].interval], float)
    reach = max(1.25 * abs(top), *np.where(np.isfinite(ends), 2 * abs(ends - top), 3.0))
    thetas = optimum.theta + np.outer(
        np.unique((top + np.linspace(-reach, reach, 41)).clip(*space.bounds[0])) - top, line
    )
    losses = np.minimum([optimum.log_likelihood - objective(theta) for theta in thetas], 1e12)
    ax.plot([space.values(theta)[0] for theta in thetas], losses, color=BLUE)
    ax.plot(space.values(optimum.theta)[0], 0, "+", color="black", markersize=7, label="best")
    ax.set_yscale("symlog", linthresh=2)
    ax.yaxis.set_major_formatter("{x:g}")
    return finish(
        ax, "Which value fits", f"{text(space.names[0])} ({space.kinds[0]})", "log-likelihood below the best"
    )


def likelihood(fit: Fit, sensor: str | None = None, *, ax: Any = None) -> Any:
    """How much worse each Q and R fits than the best, with your own marked. Other parameters stay at their best."""
    instance(fit, "fit", Fit)
    if fit._top is None:
        raise GatingError("A fit that was pickled no longer has its data. Tune again to draw it.")
    objective, optimum, space = fit._top
    # Of several modes' Q, the one that moved most comes last, and is drawn.
    moved = sorted(space.parts, key=lambda own: abs(optimum.theta[own[1]]).max() * (own[0].sensor is None))
    free = {block.sensor: (block, part) for block, part in moved if isinstance(block, Covariance)}
    if not free and sensor is None:
        return _along_first(fit, axes(ax))
    if sensor is None:  # the one that moved most
        sensor = max(
            (name for name in free if name),
            key=lambda name: abs(optimum.theta[free[name][1]]).max(),
            default=None,
        )
    elif sensor not in free:
        raise GatingError(f"The fit has no free R for a sensor {sensor!r}.")
    ax, lines, starts, intervals, labels, limits = axes(ax), [], [], [], [], []
    for block, part in (free[name] for name in dict.fromkeys([None, sensor]) if name in free):
        line = np.zeros(len(optimum.theta))
        line[part.start : part.start + block.variances] = 1
        lines.append(line)
        starts.append(0.0 if fit._guessed else float(-optimum.theta @ line / line.sum()))
        steps = np.where(
            space.limited, space.bounds - optimum.theta[: len(space.names), None], [-np.inf, np.inf]
        )[line[: len(space.names)] > 0]
        limits.append((steps[:, 0].max(), steps[:, 1].min()))
        intervals.append(_interval(fit, block.name))
        labels.append(f"{text(block.name)}, as a factor on {'the best' if fit._guessed else 'yours'}")
    count, best = 3 if objective.rows > 100_000 else 6, np.exp(-np.array(starts))

    def loss(*steps: float) -> float:
        return float(min(optimum.log_likelihood - objective(optimum.theta + np.array(steps) @ lines), 1e12))

    if len(lines) == 1:
        steps = _grid(starts[0], intervals[0], 3 * count)
        ax.plot(np.exp(steps) * best[0], [loss(step) for step in steps], color=BLUE)
        ax.set_yscale("symlog", linthresh=2)
        ax.yaxis.set_major_formatter("{x:g}")
        yours, top = (1, loss(starts[0])), (best[0], 0)
        labels.append("log-likelihood below the best")
    else:
        grids = [_grid(*own, count) for own in zip(starts, intervals, strict=True)]
        spline = RectBivariateSpline(
            grids[0],
            grids[1],
            np.log1p(np.maximum([[loss(a, b) for b in grids[1]] for a in grids[0]], 0) / 1e3),
        )
        a, b = (np.interp(np.linspace(0, 2 * count, 200), np.arange(2 * count + 1), grid) for grid in grids)
        losses = (1e3 * np.expm1(spline(a, b).T)).clip(0)
        levels = [0, 3, *10.0 ** np.arange(1, max(np.log10(losses.max() + 1), 1) + 1)]
        shades = [
            GREEN if optimum.converged else "white",
            *(str(0.95 - 0.5 * k / len(levels)) for k in range(len(levels) - 2)),
        ]
        filled = ax.contourf(np.exp(a) * best[0], np.exp(b) * best[1], losses, levels, colors=shades)
        ax.figure.colorbar(filled, ax=ax, label="log-likelihood below the best", format="{x:g}")
        if optimum.converged:
            region = (
                "within 3 of the best, or better" if space.limited.any() else "95% region, if the model holds"
            )
            ax.fill([], [], color=GREEN, label=region)
            reach = abs(best[:, None] * np.expm1(intervals))
            ax.errorbar(
                *best, reach[1, :, None], reach[0, :, None], "none", ecolor="black", elinewidth=0.8, capsize=3
            )
        ax.set_yscale("log")
        plain_log(ax.yaxis)
        yours, top = (1, 1), (best[0], best[1])
    for k, draw in enumerate((ax.axvline, ax.axhline)[: len(lines)]):
        for step in filter(np.isfinite, limits[k]):
            draw(np.exp(step) * best[k], color="black", linestyle="--", linewidth=1, label="bound")
    if not fit._guessed:
        ax.annotate("", top, yours, arrowprops={"arrowstyle": "->", "color": RED, "shrinkA": 6, "shrinkB": 8})
        ax.plot(*yours, "o", color=RED, label="yours")
    ax.plot(
        *top,
        "+",
        color="black",
        markersize=7,
        label="best ± 95%" if len(lines) > 1 and optimum.converged else "best",
    )
    ax.set_xscale("log")
    plain_log(ax.xaxis)
    title = "Which Q and R fit" + f", before a margin of {fit.model.margin:.3g}" * (
        fit.model.margin > space.start.margin
    )
    return finish(ax, title, labels[0], labels[1])


def again(make: Callable[[], Fit], *, ax: Any = None) -> Any:
    """Of a fit that has to be made anew."""
    return likelihood(make(), ax=ax)


def moves(fit: Any, *, ax: Any = None) -> Any:
    """For the user's own filter: each positive parameter, with its interval, as a factor on its start."""
    ax, names = (
        axes(ax),
        [name for name, own in fit.parameters.items() if min(fit._start[name], own.value) > 0],
    )
    factors = np.array([[own.value, *own.interval] for own in map(fit.parameters.get, names)]).reshape(-1, 3)
    factors /= np.array([fit._start[name] for name in names])[:, None]
    ends = factors[:, 1:].clip(factors[:, :1] / 100, factors[:, :1] * 100)
    ax.hlines(range(len(names)), *ends.T, color="0.4", label="interval")
    ax.plot(factors[:, 0], range(len(names)), "o", color="black", label="fitted")
    ax.axvline(1, color="0.6", linestyle=":", label="start")
    ax.set_xscale("log")
    ax.set_yticks(range(len(names)), [*map(text, names)])
    ax.set_ylim(len(names) - 0.5 if names else 1, -0.5)
    return finish(ax, "How far each parameter moved", "factor on its start", "")
