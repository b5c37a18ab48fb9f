"""Whether a filter's errors against the truth have grown since a baseline."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import fdtri

from gating._base.arguments import Floats
from gating._base.printing import listed, number
from gating.diagnostics.effective import degrees_of_freedom, of_mean
from gating.diagnostics.nees import Compared, position_of


def _mean_square(runs: list[Floats]) -> dict[str, float]:
    mean = np.mean([(w**2).sum(axis=1).mean() for w in runs])
    return {"mean": float(f"{mean:.6g}"), "dof": round(of_mean(list(map(degrees_of_freedom, runs))), 2)}


def _recording(runs: list[Compared]) -> int | None:
    """A checksum of the measured values, in any order, by which the same recording is known again."""
    if not all(hasattr(own.run, "_problem") for own in runs):
        return None
    z = np.concatenate([own.run._problem.timeline.z.ravel() for own in runs])
    return zlib.crc32(np.sort(z[np.isfinite(z)]).astype("<f8").tobytes())


def accuracy_profile(runs: list[Compared]) -> dict[str, Any]:
    """What a baseline keeps: mean squares, each with its degrees of freedom. A position counts as one error."""
    states = runs[0].errors.states
    position = position_of(states)
    groups = {"position": position} if position else {}
    groups |= {f"state {name}": [i] for i, name in enumerate(states) if i not in position}
    errors = [own.errors.error[own.errors.known] for own in runs]
    return {
        "states": sorted(states),
        "rows": sum(map(len, errors)),
        "recording": _recording(runs),
        "errors": {name: _mean_square([e[:, axes] for e in errors]) for name, axes in groups.items()},
        "level": _mean_square([own.white / math.sqrt(len(states)) for own in runs]),
    }


def accuracy_regressions(
    old: Mapping[str, Any], new: Mapping[str, Any], alpha: float, tolerance: float
) -> list[str]:
    """A sentence for each way in which the errors are worse. On the same recording, no change is chance."""
    if old["states"] != new["states"] or set(old["errors"]) != set(new["errors"]):
        return [
            f"The truth covers {listed(new['states'], 20)}, where it covered {listed(old['states'], 20)}."
        ]
    same = new["recording"] is not None and new["recording"] == old["recording"]
    tail = alpha / (len(old["errors"]) + 2)

    def limit(above: Mapping[str, float], below: Mapping[str, float]) -> float:
        return tolerance * (1.0 if same else float(fdtri(above["dof"], below["dof"], 1 - tail)))

    found = []
    if new["rows"] < old["rows"] / 2:
        found.append(f"The truth covers only {new['rows']:,} rows, where it covered {old['rows']:,}.")
    for name, before in old["errors"].items():
        after = new["errors"][name]
        if after["mean"] > limit(after, before) * before["mean"]:
            now, then = number(math.sqrt(after["mean"])), number(math.sqrt(before["mean"]))
            found.append(f"Against the truth, the RMSE of {name} is {now}, where it was {then}.")
    before, after = old["level"], new["level"]
    over = after["mean"] > limit(after, before) * max(before["mean"], 1)
    if over or after["mean"] * limit(before, after) < min(before["mean"], 1):
        found.append(
            f"Against the truth, the errors have {number(after['mean'])} times the variance that P claims, where "
            f"they had {number(before['mean'])}: the filter is {'over' if over else 'under'}confident."
        )
    return found
