"""Pictures of a Monte Carlo study."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._validation import instance, one_of
from gating.plots.style import CYCLE, GREY, axes, finish, plain_log, text, thinned
from gating.simulation.study import Study


def study(result: Study, metric: str = "nees", *, ax: Any = None) -> Any:
    """``"nis"``, ``"nees"`` or ``"gospa"`` at each scan, averaged across the runs, for each value of a sweep."""
    instance(result, "result", Study)
    one_of(metric, "metric", ("nis", "nees", "gospa"))
    ax, t = axes(ax), result.t
    for k, own in enumerate(result.results):
        series, colour = getattr(own, metric), CYCLE[k % len(CYCLE)]
        values, joined = (
            series if metric == "gospa" else series.mean,
            len(np.unique(np.diff(t).round(6))) == 1 and len(t) < 400,
        )
        some = thinned(values)
        ax.plot(
            t[some],
            values[some],
            "-" if joined else ".",
            color=colour,
            markersize=3,
            label=text(own._label() or f"mean of {own.runs:,} runs"),
        )
        if metric != "gospa":
            shade = GREY if len(result.results) == 1 or metric == "nees" else colour
            band = {
                "alpha": 0.3 if shade == colour else 0.4,
                "linewidth": 0,
                "label": None if k else "honest (95%)",
            }
            if shade == colour or k == 0:
                ax.fill_between(t[some], series.low[some], series.high[some], color=shade, step="mid", **band)
    if metric != "gospa" and ax.dataLim.y1 > 30 * max(ax.dataLim.y0, 0.5):
        ax.set_yscale("log")
        plain_log(ax.yaxis)
    else:
        ax.set_ylim(bottom=0)
    return finish(ax, f"{text(result.scenario)}: {metric.upper()} across runs", "time (s)", metric.upper())
