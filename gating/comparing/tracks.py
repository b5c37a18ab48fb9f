"""What is kept of a tracker's tracks, and the ways in which they have become worse."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from gating._base.printing import number, percent
from gating.comparing.difference import Difference
from gating.comparing.sensors import Rules
from gating.errors import GatingError

_REACH = 10
"""GOSPA's cut-off, where none is given, is this many times a target's median distance from the nearest track."""
_HELD = 0.02  # a fall in the share of the detections held that is too small to count
_SPREAD = 0.25
"""Between fresh runs of one scene, the standard deviation that is allowed for in the log of a figure."""


def _against(tracking: Any, truth: Any, cutoff: float | None) -> dict[str, float]:
    """``truth`` is a simulation, a table of ``t``, ``target`` and states, or ``(identities, states)`` by scan."""
    from gating.metrics import _scans_of, evaluate

    axes, records = tracking._model.motion._axes or 2, tracking._records
    truth = getattr(truth, "truth", truth)
    if hasattr(truth, "columns"):
        truth = _scans_of(truth, [own.t for own in records], list("xyz"[:axes]))
    if not isinstance(truth, Sequence):
        raise GatingError("A tracker's truth is a simulation, or a table of t, target and the position.")
    tracks = [(own.track, own.x[:, :axes]) for own in records]
    if cutoff is None:
        gaps = [
            np.linalg.norm(np.asarray(true[1])[:, None, :axes] - x, axis=2).min(axis=1)
            for true, (_, x) in zip(truth, tracks, strict=False)
            if len(true[0]) and len(x)
        ]
        cutoff = float(f"{_REACH * np.median(np.concatenate(gaps)) or 1.0:.3g}") if gaps else 1.0
    scores = evaluate(truth, tracks, cutoff, ndim=axes).summary
    return {"GOSPA": scores["gospa"], "switches": scores["switches"], "cutoff": cutoff}


def track_profile(
    runs: Sequence[Any], truths: Sequence[Any] | None, cutoff: float | None
) -> dict[str, float]:
    """A track's length is the number of its detections."""
    owners = [np.concatenate([np.empty(0, int), *own.assignments]) for own in runs]
    lengths = np.concatenate([np.unique(own[own >= 0], return_counts=True)[1] for own in owners])
    found = {
        "tracks": float(len(lengths)),
        "length": float(lengths @ lengths / max(lengths.sum(), 1)),
        "held": float(lengths.sum() / max(sum(map(len, owners)), 1)),
    }
    if truths is not None:
        cutoff = (first := _against(runs[0], truths[0], cutoff))["cutoff"]
        each = [first, *(_against(*pair, cutoff) for pair in zip(runs[1:], truths[1:], strict=True))]
        found |= {name: float(np.mean([own[name] for own in each])) for name in first}
    return found


def track_regressions(
    old: Mapping[str, float], new: Mapping[str, float], rules: Rules
) -> Iterator[Difference]:
    """With the truth, GOSPA speaks for the tracks' number and length wherever it has fallen."""
    z = 0.0 if rules.replay else float(ndtri(1 - rules.alpha / len(old)))
    wider = rules.tolerance * math.exp(z * _SPREAD)

    def more(name: str, slack: int) -> bool:
        return new[name] > rules.tolerance * old[name] + slack + z * math.sqrt(old[name] + new[name])

    def worse(name: str, text: str) -> Difference:
        shown = percent if name == "held" else number
        return Difference(name, None, old[name], new[name], text.format(shown(new[name]), shown(old[name])))

    for name in [name for name in ("GOSPA", "switches") if name in old and name not in new][:1]:
        yield Difference(
            name, None, 1, 0, "The baseline was made against the truth, but none is given now", True
        )
    if "switches" in old.keys() & new.keys() and more("switches", 2):
        yield worse("switches", "There are {} identity switches, where there were {}")
    if "GOSPA" in old.keys() & new.keys():
        if new["GOSPA"] > wider * old["GOSPA"]:
            yield worse("GOSPA", "GOSPA is {}, where it was {}")
        if new["GOSPA"] < old["GOSPA"]:
            return
    if more("tracks", 1):
        yield worse("tracks", "There are {} tracks, where there were {}")
    if new["length"] * wider * (1 + 1 / max(old["tracks"], 1)) < old["length"]:
        yield worse("length", "A typical detection's track holds {} detections, where it held {}")
    if new["held"] * math.exp(z * _SPREAD / 2) < old["held"] - _HELD:
        yield worse("held", "The tracks hold {} of the detections, where they held {}")
