"""Each state's error against the truth, in the band that the filter claims."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._base import chi2
from gating._base.arguments import one_of
from gating._base.printing import number, percent
from gating.diagnostics.nees import Compared, compared
from gating.diagnostics.verdict import Accuracy
from gating.errors import GatingError
from gating.plots.style import BLUE, GREY, SIZE, axes, finish, text, thinned, time_label

_Z = 1.959964  # a Gaussian is within this many standard deviations 95% of the time
_WIDEST = 3  # the view ends at this many times the usual band, unless the errors need more


def _ratios(own: Compared) -> Any:
    """Each state's mean squared error, in units of its claimed variance."""
    return np.nanmean(own.errors.error**2 / np.diagonal(own.errors.cov, axis1=1, axis2=2), axis=0)


def _draw(own: Compared, i: int, ax: Any) -> Any:
    name, error, known = text(own.errors.states[i]), own.errors.error[:, i], own.errors.known
    band = np.where(known, _Z * np.sqrt(own.errors.cov[:, i, i]), np.nan)
    t = np.asarray(getattr(own.run, "t", np.arange(len(error))))
    if not own.claimed:
        ax.plot(
            t[some := thinned(error)], error[some], ".", color=BLUE, markersize=2.5, label="estimate − truth"
        )
        title = f"Error in {name}: RMSE {number(np.sqrt(np.nanmean(error**2)))}"
        return finish(ax, title, time_label(ax, t), f"error in {name}")
    shown = np.union1d(thinned(error), np.flatnonzero(known[:-1] & ~known[1:]) + 1)  # a gap breaks the band
    ax.fill_between(
        t[shown], -band[shown], band[shown], color=GREY, alpha=0.4, lw=0, label="claimed 95% band"
    )
    if (alone := np.flatnonzero(known & ~np.r_[False, known[:-1]] & ~np.r_[known[1:], False])).size:
        alone = np.intersect1d(alone, shown)
        ax.vlines(t[alone], -band[alone], band[alone], color=GREY, alpha=0.4, linewidth=3)
    ax.plot(t[shown], error[shown], ".", color=BLUE, markersize=2.5, label="estimate − truth")
    reach = max(np.nanmax(abs(error)), min(np.nanmax(band), _WIDEST * np.nanmedian(band)))
    ax.set_ylim(-1.05 * reach, 1.05 * reach)
    inside, rmse = np.mean(abs(error[known]) <= band[known]), np.sqrt(np.nanmean(error**2))
    title = f"Error in {name}: RMSE {number(rmse)}, {percent(float(inside))} inside the band"
    if (k := len(own.errors.states)) > 1:  # a thin ellipse can miss a truth that is inside every band
        title += f"\nAll states together: {percent(np.mean(own.nees[known] <= chi2.isf(0.05, k)))} inside the ellipse"
    return finish(ax, title, time_label(ax, t), f"error in {name}")


def state_error(accuracy: Accuracy, state: str | None = None, *, ax: Any = None) -> Any:
    """One state of the least honest run. By default, the state that is the least honest."""
    sign = 1 if accuracy.factor > 1 else -1
    own = max(accuracy._runs, key=lambda own: sign * _ratios(own).mean())
    return _draw(
        own, accuracy.states.index(state) if state else int(np.argmax(sign * _ratios(own))), axes(ax)
    )


def errors(run: Any, truth: Any, state: str | None = None, *, ax: Any = None) -> Any:
    """Each state's error against the truth, in the band that should hold 95% of it.

    ``truth`` is a `Reference` or an array of true states. With ``state`` or ``ax`` one state is drawn, by default
    the most overconfident. Otherwise each has a panel, and a list of axes is returned.
    """
    if isinstance(run, list | tuple):
        raise GatingError("errors draws one run. Call it for each run of the list.")
    (own,) = compared(run, truth)
    states = own.errors.states
    if state is not None:
        one_of(state, "state", states)
        return _draw(own, states.index(state), axes(ax))
    if ax is not None or len(states) == 1:
        return _draw(own, int(np.argmax(_ratios(own))), axes(ax))
    import matplotlib.pyplot as plt

    size = (SIZE[0], 0.7 * SIZE[1] * len(states))
    panels = plt.subplots(len(states), figsize=size, sharex=True, layout="constrained")[1]
    return [_draw(own, i, panel) for i, panel in enumerate(panels)]
