"""Find when the estimator disagreed with its sensors. What several sensors show at one time is one event."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import erfc

from gating._base.arguments import Ints
from gating.diagnostics.flights.noise import levels
from gating.diagnostics.rejections import excess
from gating.innovations.flight import Aid

NEAR = 2.0
"""Seconds between rejections that belong together."""
_LASTING, _FEWEST = 1.0, 3  # the seconds and the rejections that make an episode more than brief
_CHANCE = 1e-3  # that a source's ordinary rejections give such an episode, in the whole log
_AT_ONCE = 1.0  # seconds between two devices' rejections
_COINCIDENCE = 0.05  # the chance of that in the whole log, below which it is an event
_LARGE = 3.0  # σ at which a source that is still fused counts as upset too
_BEFORE = 10.0  # seconds in which it must have been calm


@dataclass(frozen=True, eq=False)
class Episode:
    """One source's rejections that lie close together."""

    aid: Aid
    rows: Ints
    lasting: bool
    """More than the source's noise, or its habit of wild values, accounts for."""
    expected: float
    """How many episodes the source has in a log like this."""

    @property
    def start(self) -> float:
        return float(self.aid.t[self.rows[0]])

    @property
    def end(self) -> float:
        return float(self.aid.t[self.rows[-1]])


def _spread(aid: Aid) -> float:
    """The noise in σ, if that is above 1."""
    return float(np.sqrt(levels(aid).max(initial=1)))


def episodes(aid: Aid) -> list[Episode]:
    if aid.routine or not len(rows := np.flatnonzero(aid.rejected)):
        return []
    count, starts = len(aid.t), rows[np.r_[True, np.diff(rows) > 1]]
    by_noise = 1 - float(
        np.prod(1 - erfc((aid.sigmas or np.inf) / np.sqrt(2 * np.maximum(levels(aid), 1e-9))))
    )

    def lasts(own: Ints) -> bool:
        elsewhere = ((starts < own[0]) | (starts > own[-1])).sum()
        rate = max(by_noise, (elsewhere + 1) / count)
        if len(own) < _FEWEST or aid.t[own[-1]] - aid.t[own[0]] < _LASTING - 0.05:
            return False
        return count * excess(len(own), int(own[-1] - own[0]) + 1, rate) < _CHANCE

    found = []
    apart = (np.diff(aid.t[rows]) > NEAR) & (np.diff(rows) > 1) | (np.diff(aid.t[rows]) > _BEFORE)
    for chain in np.split(rows, np.flatnonzero(apart) + 1):
        runs = [own for own in np.split(chain, np.flatnonzero(np.diff(chain) > 1) + 1) if lasts(own)]
        parts = [chain] if lasts(chain) and by_noise < 0.05 else runs
        expected = max(len(starts), by_noise * count)
        found += [Episode(aid, own, bool(parts), expected) for own in parts or [chain]]
    return found


def clusters(found: Sequence[Episode]) -> list[list[Episode]]:
    """Episodes that overlap, or nearly, and begin close together. A noisy source's long chain joins nothing."""
    groups: list[list[Episode]] = []
    end = -np.inf
    for own in sorted(found, key=lambda own: own.start):
        if not own.lasting and own.end - own.start > _BEFORE:
            continue
        if not groups or own.start > min(end + NEAR, groups[-1][-1].start + _BEFORE):
            groups.append([])
            end = -np.inf
        groups[-1].append(own)
        end = max(end, own.end)
    return groups


def is_event(group: Sequence[Episode]) -> bool:
    """Whether a source was rejected for long, or two devices at once and not by coincidence."""
    return any(own.lasting for own in group) or any(
        a.aid.device != b.aid.device
        and abs(a.start - b.start) <= _AT_ONCE
        and a.expected * b.expected * 2 * _AT_ONCE < _COINCIDENCE * np.ptp(a.aid.t)
        for a, b in combinations(group, 2)
    )


def upset(aid: Aid, start: float, end: float) -> float | None:
    """A source's worst innovation as an event begins, in σ, if it is large and the source was calm before."""
    during = aid.size[(aid.t >= start - NEAR) & (aid.t <= min(end, start + _BEFORE) + NEAR)]
    before = aid.size[(aid.t >= start - NEAR - _BEFORE) & (aid.t < start - NEAR)]
    if aid.routine or len(during) < _FEWEST or not len(before):
        return None
    third = float(np.sort(during)[-_FEWEST])
    return float(during.max()) if third > max(_LARGE * _spread(aid), 2 * float(np.median(before))) else None
