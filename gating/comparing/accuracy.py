"""Whether a filter's errors against the truth have grown since a baseline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import fdtri

from gating._base.arguments import Floats
from gating._base.printing import listed, number
from gating.comparing.difference import Difference
from gating.comparing.replay import recording_of
from gating.comparing.sensors import Rules
from gating.diagnostics.effective import degrees_of_freedom, of_mean
from gating.diagnostics.nees import Compared, position_of


def _mean_square(runs: list[Floats]) -> dict[str, float]:
    mean = np.mean([(w**2).sum(axis=1).mean() for w in runs])
    return {"mean": float(f"{mean:.6g}"), "dof": round(of_mean(list(map(degrees_of_freedom, runs))), 2)}


def accuracy_profile(runs: list[Compared]) -> dict[str, Any]:
    """What a baseline keeps: mean squares, each with its degrees of freedom. A position counts as one error."""
    states = runs[0].errors.states
    position = position_of(states)
    groups = {"position": position} if position else {}
    groups |= {f"state {name}": [i] for i, name in enumerate(states) if i not in position}
    errors = [own.plain[own.errors.known] for own in runs]
    squares = {name: _mean_square([e[:, axes] for e in errors]) for name, axes in groups.items()}
    if len(turned := [own.attitude.plain[own.errors.known] for own in runs if own.attitude]) == len(runs):
        squares["attitude in degrees"] = _mean_square([np.degrees(own) for own in turned])
    level = _mean_square([own.white / math.sqrt(len(states)) for own in runs])
    return {
        "states": sorted(states),
        "rows": sum(map(len, errors)),
        "recording": recording_of([own.run for own in runs]),
        "errors": squares,
        "level": level if all(own.claimed for own in runs) else None,
    }


def accuracy_regressions(
    old: Mapping[str, Any], new: Mapping[str, Any], rules: Rules
) -> Iterator[Difference]:
    """On fresh data, an F test allows for chance."""
    if old["states"] != new["states"] or not old["errors"].keys() <= new["errors"].keys():
        text = f"The truth covers {listed(new['states'], 20)}, where it covered {listed(old['states'], 20)}"
        yield Difference("states", None, len(old["states"]), len(new["states"]), text, True)
        return
    tail = rules.alpha / (len(old["errors"]) + 2)

    def limit(above: Mapping[str, float], below: Mapping[str, float]) -> float:
        return rules.tolerance * (
            1.00001 if rules.replay else float(fdtri(above["dof"], below["dof"], 1 - tail))
        )

    if new["rows"] < old["rows"] / 2:
        text = f"The truth covers only {new['rows']:,} rows, where it covered {old['rows']:,}"
        yield Difference("rows", None, old["rows"], new["rows"], text, True)
    for name, before in old["errors"].items():
        if (after := new["errors"][name])["mean"] > limit(after, before) * before["mean"]:
            now, then = math.sqrt(after["mean"]), math.sqrt(before["mean"])
            text = f"Against the truth, the RMSE of {name} is {number(now)}, where it was {number(then)}"
            yield Difference(f"RMSE of {name}", None, then, now, text)
    if (before := old["level"]) is None:
        return
    if (after := new["level"]) is None:
        yield Difference("NEES", None, 1, 0, "The estimates no longer have covariances", True)
        return
    over = after["mean"] > limit(after, before) * max(before["mean"], 1)
    nearer = all(new["errors"][name]["mean"] < 0.99 * own["mean"] for name, own in old["errors"].items())
    if over or (not nearer and after["mean"] * limit(before, after) < min(before["mean"], 1)):
        text = (
            f"Against the truth, the errors have {number(after['mean'])} times the variance that P claims, where "
            f"they had {number(before['mean'])}: the filter is {'over' if over else 'under'}confident"
        )
        yield Difference("NEES", None, before["mean"], after["mean"], text)
