"""One target's path, with the regions that the filter claims, the rejected rows and the reference."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._base import chi2
from gating._base.arguments import Floats
from gating.diagnostics.nees import compared
from gating.estimates import Estimates
from gating.filtering.batch import Run, run_of
from gating.fitting.fit import Fit
from gating.fitting.runs import under
from gating.models.model import Model
from gating.plots.places import measured_places
from gating.plots.style import BLUE, GREY, RED, SKY, axes, finish, time_label

_ELLIPSES, _POINTS, _CLOSE = 40, 20_000, 15  # the most that are drawn; rows on each side in a close view


def _true_places(run: Any, truth: Any, names: list[str], x: Floats) -> tuple[Floats, Floats] | None:
    """With each row's squared error."""
    if truth is None or not set(names) <= set((found := compared(run, truth)[0]).errors.states):
        return None
    error = found.plain[:, [found.errors.states.index(name) for name in names]]
    return x - error, (error**2).sum(axis=1)


def path(run: Run | Estimates, truth: Any = None, close: bool = False, *, ax: Any = None) -> Any:
    """In the plane or, with one axis, over time. ``close`` shows only the rows around the largest error."""
    from matplotlib.collections import PolyCollection

    own = run if isinstance(run, Run) else None
    ax, states = axes(ax), run.model.state_names if isinstance(run, Run) else run.states
    names: list[str] = [name for name in ("x", "y") if name in states] or [states[0]]
    at = [states.index(name) for name in names]
    x, P = run.x[:, at], None if run.P is None else run.P[:, at][:, :, at]
    known = np.flatnonzero(np.isfinite(x).all(axis=1) & (P is None or np.isfinite(P).all(axis=(1, 2))))
    nis, turned_away = (own.innovations.nis, own.innovations.rejected) if own else np.zeros((2, len(x)), bool)
    true = _true_places(run, truth, names, x)
    if close and len(known):
        worst = np.argmax(np.nan_to_num((nis if true is None else true[1])[known]))
        known = known[max(worst - _CLOSE, 0) : worst + _CLOSE + 1]
    rows, rejected = known[:: len(known) // _POINTS + 1], known[turned_away[known]]

    def draw(places: Floats, which: Any, style: str, **look: Any) -> None:
        if np.isfinite(places[which]).any():
            ax.plot(*(places[which].T if len(at) > 1 else (run.t[which], places[which, 0])), style, **look)

    measured = measured_places(own) if own and len(at) > 1 else np.full_like(x, np.nan)
    draw(measured, rows, ".", color=GREY, markersize=5 if close else 2, label="measurements")
    draw(x, rows, "-", color=BLUE, linewidth=1.4, label="estimate")
    if true is not None:
        draw(true[0], rows[np.isfinite(true[1][rows])], "--", color="black", linewidth=0.9, label="reference")
    if P is not None and len(at) == 1:
        half = np.sqrt(chi2.isf(0.05, 1) * P[rows, 0, 0])
        ax.fill_between(
            run.t[rows], x[rows, 0] - half, x[rows, 0] + half, color=SKY, alpha=0.4, label="95% region"
        )
    elif P is not None:
        some, turn = known[:: len(known) // _ELLIPSES + 1], np.linspace(0, 2 * np.pi, 40)
        variances, directions = np.linalg.eigh(P[some])
        roots = directions * np.sqrt(chi2.isf(0.05, 2) * variances.clip(0))[:, None]
        outlines = x[some, None] + (roots @ np.array([np.cos(turn), np.sin(turn)])).swapaxes(1, 2)
        look: dict[str, Any] = {
            "facecolors": (SKY, 0.12),
            "edgecolors": SKY,
            "linewidths": 0.7,
            "label": "95% ellipses",
        }
        ax.add_collection(PolyCollection(list(outlines), **look), autolim=close)
    if len(at) > 1:
        ax.set_aspect("equal", "datalim")
        ax.ticklabel_format(style="plain", useOffset=False)
        ax.locator_params(nbins=5)
        ax.autoscale_view()
    draw(np.where(np.isfinite(measured), measured, x), rejected, "x", color=RED, label="rejected")
    labels = names if len(at) > 1 else [time_label(ax, run.t), names[0]]
    return finish(ax, "The path, close up" if close else "The path", *labels)


def fitted(fit: Fit, model: Model, close: bool, *, ax: Any = None) -> Any:
    """Of the longest of a fit's logs, under this model."""
    longest = int(np.argmax([len(own.rows.dt) for own in fit._logs]))
    truth = None if fit._references is None else fit._references[longest]
    return path(run_of(under(fit._logs[longest], model), sized=False), truth, close, ax=ax)
