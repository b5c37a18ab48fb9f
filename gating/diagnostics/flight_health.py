"""A flight's health, and how it prints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gating._base.printing import Printable, listed, number, paragraph, plain, table
from gating.innovations.flight import Aid, Mark

Health = Literal["healthy", "fault", "unknown"]
_COLUMNS, _SHOWN = 72, 4  # of the timeline; faults printed in full
LARGE = 3.0  # σ at which the timeline marks an innovation
_LANES = {"resets": ("reset", "R"), "warnings": ("warning", "W"), "changes": ("change", "C")}


def _range(low: float, high: float) -> str:
    """Its ends are rounded outwards, unless they lie within a tenth of a digit."""
    if low == high:
        return number(low)
    step = 10.0 ** (math.floor(math.log10(high)) - 1)
    return f"{number(math.floor(low / step + 0.1) * step, 2)} to {number(math.ceil(high / step - 0.1) * step, 2)}"


@dataclass(frozen=True)
class Event:
    """A time at which the estimator disagreed with its sensors.

    Attributes
    ----------
    start, end : float
        Seconds on the log's clock.
    sources : tuple of str
        The one that was rejected for longest comes first.
    warnings : tuple
        What the autopilot said around its start, each with ``t`` and ``text``.
    evidence, advice : str
    """

    start: float
    end: float
    sources: tuple[str, ...]
    warnings: tuple[Mark, ...]
    evidence: str
    advice: str


@dataclass(frozen=True)
class Change:
    """A source that is noisier than the estimator assumes or stays far from it, and any parameter to raise.

    Attributes
    ----------
    source : str
    parameter : str or None
    value, suggested : float or None
        Its value in this log and, where the log supports one, the value to try.
    floor : bool
        Whether a larger accuracy that the sensor reports is used in its place.
    factor : float
        The mean square of the innovations over the claimed one.
    evidence, advice : str
    """

    source: str
    parameter: str | None
    value: float | None
    suggested: float | None
    floor: bool
    factor: float
    evidence: str
    advice: str
    _brief: str


@dataclass(frozen=True)
class Use:
    """One source while it was in use, in all the instances of the estimator that agree on it.

    Attributes
    ----------
    source : str
    instances : tuple of int
        Empty if the estimator has only one.
    updates, rejected : int
        Of those that were logged.
    mean_nis : (float, float) or None
        The least and the greatest that it can have been, over the fused updates. They differ in a rounded log.
    dof : int
    noise : str
        The parameters that set its noise, with their values.
    """

    source: str
    instances: tuple[int, ...]
    updates: int
    rejected: int
    mean_nis: tuple[float, float] | None
    dof: int
    noise: str
    _aid: Aid

    @property
    def _label(self) -> str:
        return f"{self.source}[{','.join(map(str, self.instances))}]" if self.instances else self.source

    def _rows(self) -> list[tuple[str, ...]]:
        """A row of the table, and one more for each further parameter."""
        level = (_range(*self.mean_nis), str(self.dof)) if self.mean_nis else ("-", "-")
        first, *more = self.noise.split("; ")
        row = (self._label, f"{self.updates:,}", f"{self.rejected:,}", *level, first or "-")
        return [row, *(("",) * (len(row) - 1) + (own,) for own in more)]


@dataclass(frozen=True, eq=False, repr=False)
class FlightHealth(Printable):
    """Whether an autopilot's estimator misbehaved, when, and what to change.

    Attributes
    ----------
    health : {"healthy", "fault", "unknown"}
    summary : str
    autopilot : str
    events : tuple of Event
        The gravest first.
    changes : tuple of Change
    ordinary : str
        What is not a fault.
    sources : tuple of Use
    not_in_use : tuple of str
    timeline : tuple
        Arming, take-offs, resets and the autopilot's warnings, each with ``t``, ``kind`` and ``text``.
    notes : tuple of str
    """

    health: Health
    summary: str
    autopilot: str
    events: tuple[Event, ...]
    changes: tuple[Change, ...]
    ordinary: str
    sources: tuple[Use, ...]
    not_in_use: tuple[str, ...]
    timeline: tuple[Mark, ...]
    notes: tuple[str, ...]
    _origin: float
    """What sentences and pictures count their seconds from."""
    _caveats: bool

    @property
    def _faults(self) -> Sequence[Event | Change]:
        return (*self.events, *self.changes)

    @property
    def _harm(self) -> float:
        """Orders flights: events by their sources and length, and then noise by its factor."""
        events = sum(len(own.sources) * (1 + own.end - own.start) for own in self.events)
        return events + max((1 - 1 / max(own.factor, 1) for own in self.changes), default=0.1 * self._caveats)

    def _span(self) -> tuple[float, float]:
        t = np.concatenate([own._aid.t for own in self.sources])
        return float(t.min()), float(t.max())

    def _spells(self, on: str, off: str) -> list[tuple[float, float]]:
        """When the vehicle was armed, or in the air."""
        (first, last), marks = self._span(), [own for own in self.timeline if own.kind in (on, off)]
        spells, since = [], first if marks and marks[0].kind == off else None
        for own in marks:
            if own.kind == on and since is None:
                since = own.t
            elif own.kind == off and since is not None:
                spells.append((since, own.t))
                since = None
        spells += [] if since is None else [(since, last)]
        return [(max(a, first), min(b, last)) for a, b in spells if b >= first and a <= last]

    def _table(self) -> tuple[list[str], list[tuple[str, ...]]]:
        header = ["source", "updates", "rejected", "mean NIS", "if honest", "noise parameter"]
        return header, [row for own in self.sources for row in own._rows()]

    def _happenings(self) -> list[tuple[str, str]]:
        texts = [(own, f"{own.text} reset" if own.kind == "reset" else own.text) for own in self.timeline]
        return [(f"{own.t - self._origin:.1f} s", text) for own, text in texts]

    def _strips(self) -> str:
        """The timeline in letters."""
        first, last = self._span()

        def strip(*layers: tuple[object, str]) -> str:
            cells = np.full(_COLUMNS, " ")
            for t, letter in layers:
                places = (np.asarray(t, float) - first) / max(last - first, 1e-9) * _COLUMNS
                cells[places.clip(0, _COLUMNS - 1).astype(int)] = letter
            return "".join(cells)

        def filled(spells: Sequence[tuple[float, float]]) -> object:
            return [np.linspace(*own, 2 * _COLUMNS) for own in spells]

        lanes = {}
        for own in self.sources:
            t, gaps = own._aid.t, np.diff(own._aid.t)
            between = np.linspace(t[:-1], t[1:], 5)[:, gaps < 2.5 * np.median(gaps)] if len(gaps) else t
            large = t[(own._aid.size > LARGE) & (not own._aid.routine)]
            lanes[own._label] = strip((t, "."), (between, "."), (large, "o"), (t[own._aid.rejected], "X"))
        armed, flying = self._spells("armed", "disarmed"), self._spells("takeoff", "landing")
        lanes["vehicle"] = strip((filled(armed), "-"), (filled(flying), "="))
        for name, (kind, letter) in _LANES.items():
            lanes[name] = strip(([own.t for own in self.timeline if own.kind == kind], letter))
        ends = [f"{own - self._origin:.0f} s" for own in (first, last)]
        lanes = {"": ends[0] + ends[1].rjust(_COLUMNS - len(ends[0]))} | lanes
        width = max(len(plain(name)) for name in lanes)
        lines = [f"  {plain(name):<{width}}  {own}".rstrip() for name, own in lanes.items() if own.strip()]
        return "\n".join([*lines, f"  . in use   o over {LARGE:g}σ   X rejected   - armed   = in the air"])

    def __str__(self) -> str:
        return f"{paragraph(f'{self.health.upper()}: {self.summary}')}\n{self._below_the_headline()}"

    def _below_the_headline(self) -> str:
        lines = []
        for rank, own in enumerate(self._faults, 1):
            if rank <= _SHOWN or isinstance(own, Change):
                lines += [paragraph(own.evidence, f"{rank}. "), paragraph(own.advice, "   ")]
        if rest := self.events[_SHOWN:]:
            more = [f"{own.sources[0]} at {own.start - self._origin:.1f} s" for own in rest]
            lines.append(paragraph(f"{listed(more, 12)}.", "More events: "))
        if self.sources:
            lines += [paragraph(self.ordinary), "", self._strips(), "", table(*self._table())]
        if self.not_in_use:
            lines.append(paragraph(f"{listed(self.not_in_use, 20)}.", "Not in use: "))
        return "\n".join([*lines, *(paragraph(note, "Note: ") for note in self.notes)])
