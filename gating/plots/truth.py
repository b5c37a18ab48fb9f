"""The picture of a filter's errors against the truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._base.printing import counted
from gating.diagnostics.verdict import NeesSummary
from gating.plots.style import BLUE, GREY, finish, plain_log, thinned


def nees(summary: NeesSummary, ax: Any) -> Any:
    """Each step's NEES, averaged across the runs, over the band of an honest filter."""
    steps = np.flatnonzero(summary.by_step > 0)
    steps = steps[thinned(summary.by_step[steps])]
    label = f"mean of {counted(summary.runs, 'run')}"
    ax.plot(steps, summary.by_step[steps], ".", color=BLUE, markersize=3, label=label)
    ax.axhspan(*summary.bounds, color=GREY, alpha=0.4, linewidth=0, label="honest")
    ax.set_yscale("log")
    plain_log(ax.yaxis)
    return finish(ax, "NEES against the truth", "row", "NEES")
