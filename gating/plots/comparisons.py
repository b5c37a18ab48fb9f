"""Two versions of a filter."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating.comparing.result import Comparison, Row
from gating.plots.style import BLUE, GREEN, GREY, ORANGE, RED, axes, finish, text, thinned, time_label

_COLOURS = {"better": GREEN, "worse": RED, "mixed": ORANGE, "same": GREY}
_NAMED = 24  # the most rows that get their names


def over_time(row: Row, *, ax: Any = None) -> Any:
    """The second version's gain, summed over a replay."""
    ax, (t, gains) = axes(ax), row._gains
    shown = thinned(total := np.cumsum(gains))
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(t[shown], total[shown], color=BLUE, label="second less first")
    if row.start is not None:
        ax.axvspan(row.start, row.end, color=_COLOURS[row.status], alpha=0.15, label="where they part")
    return finish(ax, f"Gain of {text(row.sensor)} so far", time_label(ax, t), "summed log-likelihood")


def by_log(found: Comparison, *, ax: Any = None) -> Any:
    """The change in each row of the table, by the first figure that the logs have."""
    ax, figures = axes(ax), {"log_likelihood": "log-likelihood a row", "rmse": "RMSE", "mean_nis": "mean NIS"}
    known = (name for name in figures if any(np.isfinite(getattr(own, name)).all() for own in found.rows))
    name = next(known, "mean_nis")
    changes = np.diff([getattr(own, name) for own in found.rows])[:, 0]
    for status, colour in _COLOURS.items():
        if places := [k for k, own in enumerate(found.rows) if own.status == status]:
            ax.plot(changes[places], places, "o", color=colour, label=status)
    ax.axvline(0, color=GREY, linewidth=0.8)
    names = [text(f"{own.log} {own.sensor}".strip()) for own in found.rows] * (len(found.rows) <= _NAMED)
    ax.set_yticks(range(len(names)), names, fontsize="x-small")
    ax.invert_yaxis()
    return finish(ax, "The change in each log", f"change in {figures[name]}", "")


def comparison(found: Comparison, *, ax: Any = None) -> Any:
    one = len(found.rows) == 1 and found.rows[0]._gains
    return over_time(found.rows[0], ax=ax) if one else by_log(found, ax=ax)
