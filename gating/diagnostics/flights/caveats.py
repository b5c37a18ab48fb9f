"""What is no fault of the estimator, and yet is worth a look: a lost sensor, warnings, scattered rejections."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gating._base.arguments import Floats
from gating._base.printing import counted, listed
from gating.diagnostics.flight_health import Event
from gating.innovations.flight import Aid, Flight, Mark

_STEADY = ("GNSS", "barometer", "vision")  # other devices come and go in ordinary flight
_SILENT = 5.0  # seconds with no update, and ordinary steps, after which a device counts as lost
_SCATTERED, _FEWEST = 0.02, 3  # the share and the number of rejections that are worth a word


class Caveat(NamedTuple):
    brief: str
    sentence: str


def _times(aids: Sequence[Aid]) -> Floats:
    """When any of these sources gave an update."""
    return np.unique(np.concatenate([[], *(own.t for own in aids)]))


def _wait(t: Floats) -> float:
    return _SILENT * max(1.0, float(np.median(np.diff(t))))


def _untold(flight: Flight, events: Sequence[Event]) -> list[Mark]:
    """The autopilot's warnings that belong to no event."""
    told = {own for event in events for own in event.warnings}
    return [own for own in flight.marks if own.kind == "warning" and own not in told]


def _quoted(warnings: Sequence[Mark], at: Callable[[float], str]) -> str:
    return listed([f"“{own.text}” at {at(own.t)}" for own in warnings], 6)


def _losses(aids: Sequence[Aid], flight: Flight, at: Callable[[float], str]) -> Iterator[Caveat]:
    """Where all sources pause at once and then go on, it is the logging that paused."""
    every = _times(aids)
    last = max(every[-1], *(own.t for own in flight.marks), -np.inf)
    for device in _STEADY:
        if len(t := _times([own for own in aids if own.device == device])) < 2:
            continue
        ends, wait = np.r_[t[1:], last], _wait(t)
        spans = [
            f"from {at(start)} to {'the end' if start == t[-1] else at(end)}"
            for start, end in zip(t[ends - t > wait], ends[ends - t > wait], strict=True)
            if flight.armed(start + wait, start + wait)
            and (start == t[-1] or ((every > start + wait / 2) & (every < end - wait / 2)).any())
        ]
        if spans:
            yield Caveat(
                f"it did without {device} {spans[0]}", f"No update from {device} was used {listed(spans)}."
            )


def caveats(
    aids: Sequence[Aid],
    flight: Flight,
    events: Sequence[Event],
    faulty: Collection[str],
    at: Callable[[float], str],
) -> list[Caveat]:
    """``faulty`` names the sources that have a fault already."""
    found = list(_losses(aids, flight, at)) if aids else []
    if warned := [own for own in _untold(flight, events) if flight.armed(own.t, own.t)]:
        many = counted(len(warned), "more warning" if any(own.warnings for own in events) else "warning")
        found.append(
            Caveat(f"the autopilot gave {many}", f"The autopilot gave {many}: {_quoted(warned, at)}.")
        )
    for name, aid in {own.name: own for own in sorted(aids, key=lambda own: own.rejected.mean())}.items():
        count = int(aid.rejected.sum())
        if name not in faulty and not aid.routine and count >= max(_FEWEST, _SCATTERED * len(aid.t)):
            what = f"{name} was rejected in {count:,} of {len(aid.t):,} updates"
            found.append(Caveat(what, f"{what}, but never for long. Look at the {aid.device} if that grows."))
    return found


def asides(
    aids: Sequence[Aid], flight: Flight, events: Sequence[Event], at: Callable[[float], str]
) -> Iterator[str]:
    """Notes on what the timeline shows and the headline passes over."""
    if warned := [own for own in _untold(flight, events) if not flight.armed(own.t, own.t)]:
        yield f"While disarmed, the autopilot warned: {_quoted(warned, at)}."
    if len(t := _times(aids)) > 1:
        gaps = np.flatnonzero(np.diff(t) > _wait(t))
        if spans := [f"from {at(t[k])} to {at(t[k + 1])}" for k in gaps]:
            yield f"The log holds no update from any source in use {listed(spans)}, so that time is not judged."
