"""Residuals against what the filter expected, where a wrong sensor model shows.

Each abscissa was known before its row was measured, so an honest filter's residuals have mean 0 all along it.
The measurement itself, or the state after the update, shares its noise with the residual and would always slope.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtri

from gating._base.arguments import Floats
from gating._base.printing import listed
from gating._base.time import elapsed
from gating.diagnostics.sample import Sample
from gating.errors import GatingError
from gating.filtering import Run
from gating.plots.style import CYCLE, GREY, text

_BINS, _LEAST = 12, 20  # the most bins, and the rows that each should hold
_LAG = 5  # rows over which a rate is taken, to calm its noise
_ANGLES = ("bearing", "azimuth", "heading")
LABELS = {"measurement": "predicted measurement", "rate": "rate of change of the predicted measurement"}


def _predicted(sample: Sample, i: int) -> Floats:
    log = sample.log
    if log._measured is None or log.residual is None:
        raise GatingError("This log does not hold the measurements, and the picture needs them.")
    return np.asarray(log._measured[:, i] - log.residual[:, i])


def _rate(sample: Sample, i: int) -> Floats:
    predicted, t, track = _predicted(sample, i), sample.log.t, sample.log.track
    change, rate = predicted[_LAG:] - predicted[:-_LAG], np.full(len(t), np.nan)
    if sample.source.components[i] in _ANGLES:
        change = np.angle(np.exp(1j * change))
    dt = elapsed(t[_LAG:], t[:-_LAG])
    np.divide(change, dt, out=rate[_LAG:], where=(dt > 0) & (track is None or track[_LAG:] == track[:-_LAG]))
    return rate


def _state(subject: Any, sample: Sample, name: str) -> Floats:
    """Its estimate one row earlier."""
    names = subject.model.state_names if isinstance(subject, Run) else ()
    if name not in names:
        states = f"one of the states {listed(names, 20)}" if names else "for a Run, a state's name"
        raise GatingError(f"against must be 'time', 'measurement', 'rate' or {states}, got {name!r}.")
    log, axis = subject.innovations, names.index(name)
    known = np.where(np.isfinite(subject.P[:, axis, axis]), subject.x[:, axis], np.nan)
    own = np.array([source.name == sample.source.name for source in log._sources])[log._codes]
    return np.asarray(np.r_[np.nan, known[:-1]][own & (log.dof > 0)])


def binned(subject: Any, sample: Sample, components: list[int], against: str, ax: Any) -> None:
    """Draw each component's mean residual in bins of equal count, over the band of an honest mean."""
    assert sample.z is not None
    for i in components:
        if against in LABELS:
            x = _rate(sample, i) if against == "rate" else _predicted(sample, i)
        else:
            x = _state(subject, sample, against)
        rows = np.flatnonzero(~sample.outside & np.isfinite(x) & ~np.isnan(sample.z[i]))
        if not len(rows):
            continue
        bins = np.array_split(rows[np.argsort(x[rows])], min(max(len(rows) // _LEAST, 1), _BINS))
        middles, means = np.array([(np.median(x[own]), sample.z[i, own].mean()) for own in bins]).T
        half = ndtri(0.975) / np.sqrt([len(own) for own in bins])
        band = "95% of honest means" if i == components[0] else None
        ax.fill_between(middles, -half, half, color=GREY, alpha=0.25, linewidth=0, label=band)
        ax.plot(middles, means, "o-", color=CYCLE[i % len(CYCLE)], markersize=4, label=text(sample.label(i)))
    ax.axhline(0, color="black", linewidth=0.8)
