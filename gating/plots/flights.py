"""Pictures of a flight."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating.diagnostics.flight_health import LARGE, Change, Event, FlightHealth
from gating.plots.style import BLUE, CYCLE, GREY, ORANGE, RED, axes, finish, text, thinned

_AROUND = 15.0  # seconds drawn on each side of an event


def timeline(flight: FlightHealth, ax: Any = None) -> Any:
    """A lane for each source, and one each for the vehicle, resets and warnings."""
    ax, origin, lanes = axes(ax), flight._origin, [text(own._label) for own in flight.sources]
    labels: set[str] = set()

    def once(label: str) -> str | None:
        return None if label in labels else labels.add(label) or label  # type: ignore[func-returns-value]

    def ticks(t: Any, lane: int, label: str | None, **style: Any) -> None:
        if len(t := np.asarray(t)[thinned(np.asarray(t, float))]):
            ax.plot(t - origin, np.full(len(t), lane), linestyle="", label=label and once(label), **style)

    def bar(start: float, end: float, lane: int, label: str, colour: str, width: float) -> None:
        span = [start - origin, end - origin]
        ax.plot(span, [lane] * 2, color=colour, linewidth=width, solid_capstyle="butt", label=once(label))

    for lane, use in enumerate(flight.sources):
        aid, gaps = use._aid, np.diff(use._aid.t)
        for t in np.split(
            aid.t, np.flatnonzero(gaps > max(2.0, 4 * np.median(gaps) if len(gaps) else 0)) + 1
        ):
            bar(t[0], t[-1], lane, "in use", BLUE, 3)
        large = (aid.size > LARGE) & ~aid.rejected & (not aid.routine)
        ticks(aid.t[large], lane, f"over {LARGE:g}σ", marker="o", markersize=4, color=ORANGE)
        ticks(aid.t[aid.rejected], lane, "rejected", marker="|", markersize=11, markeredgewidth=2, color=RED)
    armed, flying = flight._spells("armed", "disarmed"), flight._spells("takeoff", "landing")
    for spells, label, colour, width in ((armed, "armed", GREY, 2), (flying, "in the air", "#444444", 6)):
        for start, end in spells:
            bar(start, end, len(lanes), label, colour, width)
    lanes += ["vehicle"] * bool(armed or flying)
    for kind, marker in (("reset", "D"), ("warning", "^"), ("change", "s")):
        if times := [own.t for own in flight.timeline if own.kind == kind]:
            shown = np.clip(times, *flight._span())
            ticks(shown, len(lanes), None, marker=marker, markersize=5, color="black")
            lanes.append(f"{kind}s")
    for event in flight.events:
        ax.axvspan(
            event.start - origin - 0.2,
            event.end - origin + 0.2,
            color=RED,
            alpha=0.12,
            lw=0,
            label=once("event"),
        )
    ax.set_yticks(range(len(lanes)), lanes)
    ax.set_ylim(len(lanes) - 0.5, -0.5)
    return finish(ax, f"{flight.autopilot}: {flight.health}", "time (s)", "")


def fault(flight: FlightHealth, found: Event | Change, ax: Any = None) -> Any:
    """The innovations of the sources that a fault involves, against their gates."""
    ax, origin, event = axes(ax), flight._origin, found if isinstance(found, Event) else None
    names = found.sources if isinstance(found, Event) else (found.source,)
    start, end = (event.start - _AROUND, event.end + _AROUND) if event else flight._span()
    uses = [own for own in flight.sources if own.source in names]
    for use, colour in zip(uses, CYCLE, strict=False):
        aid = use._aid
        rows = np.flatnonzero((aid.t >= start) & (aid.t <= end))
        rows = rows[thinned(aid.size[rows])]
        ax.plot(aid.t[rows] - origin, aid.size[rows], color=colour, linewidth=1.2, label=text(use._label))
        rows = rows[aid.rejected[rows]]
        ax.plot(aid.t[rows] - origin, aid.size[rows], "x", color=colour, markersize=5)
    for k, sigmas in enumerate({own._aid.sigmas for own in uses} - {None}):
        ax.axhline(sigmas, color=GREY, linestyle="--", linewidth=1, label=None if k else "gate")
    for k, mark in enumerate(event.warnings if event else ()):
        ax.axvline(mark.t - origin, color="black", linestyle=":", linewidth=1, label=None if k else "warning")
    if ax.get_ylim()[1] > 50:
        ax.set_yscale("symlog", linthresh=10)
        ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylim(bottom=0)
    return finish(ax, "Innovations, with × where rejected", "time (s)", "size (σ)")
