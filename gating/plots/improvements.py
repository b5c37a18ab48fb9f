"""A model before and after `improve`."""

from __future__ import annotations

from textwrap import fill
from typing import Any

import numpy as np

from gating._base.printing import percent
from gating.fitting.improving.result import REGIONS, Improvement, inside
from gating.plots.style import BLUE, GREY, ORANGE, SKY, axes, finish, text

_MOST = 8  # candidates in the picture


def coverage(found: Improvement, *, ax: Any = None) -> Any:
    """The share of rows inside each region, before and after, against the share that it claims."""
    first, chosen = found.candidates[0], next(own for own in found.candidates if own.chosen)
    bars: list[tuple[str, str, Any]] = [(first.name, ORANGE, first.coverage)]
    if chosen is not first:
        bars.append(("improved", BLUE, chosen.coverage))
    if found.after.accuracy is None:  # a log's regions are of the measurements, and not of the truth
        if not found._guessed:
            bars.insert(0, ("as given", GREY, inside(found.before)))
        if found.held_out is not None:
            bars.append(("on held-out rows", SKY, inside(found.held_out)))
    ax, places, width = axes(ax), np.arange(len(REGIONS)), 0.8 / len(bars)
    for rank, (label, colour, shares) in enumerate(bars):
        x = places - 0.4 + (rank + 0.5) * width
        ax.bar(x, 100 * np.array(shares), width, color=colour, label=label)
        ink = "white" if colour == BLUE else "black"
        for at, share in zip(x, shares, strict=True):  # at the foot, clear of the dashed lines
            ax.text(
                at,
                2,
                f"{100 * share:.0f}",
                ha="center",
                fontsize="small",
                color=ink if share > 0.1 else "black",
            )
    claims = 100 * np.array(REGIONS)
    ax.hlines(
        claims, places - 0.45, places + 0.45, color="black", linestyle="--", linewidth=1, label="honest"
    )
    ax.set_xticks(places, [percent(own) for own in REGIONS])
    return finish(ax, "How often each region holds what it claims", "region", "rows inside (%)")


def candidates(found: Improvement, *, ax: Any = None) -> Any:
    """The gain of the best candidates over the given model with its Q and R tuned."""
    first, *rest = found.candidates
    best = sorted(rest, key=lambda own: (not own.chosen, -own.score))[: _MOST - 1]
    shown = sorted([first, *best], key=lambda own: own.score)
    ax, gains = axes(ax), np.array([own.score - first.score for own in shown])
    chosen = np.array([own.chosen for own in shown])
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.plot(gains[~chosen], np.flatnonzero(~chosen), "o", color=GREY, label="tried")
    ax.plot(gains[chosen], np.flatnonzero(chosen), "D", color=BLUE, label="chosen")
    names = [fill(" + ".join(map(text, own.name.split(" + "))), 36) for own in shown]
    ax.set_yticks(range(len(shown)), names, fontsize="x-small")
    ax.grid(axis="y", linewidth=0.3)
    title = "The best candidates" if len(best) < len(rest) else "The candidates"
    return finish(ax, title, "gain in log-likelihood a row", "")
