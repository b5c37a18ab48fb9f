"""The ways in which each sensor's log has become worse.

Batches, or logs, are compared in pairs. On a replay of the same recording nothing is put down to chance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gating._base.arguments import Floats
from gating._base.printing import number, percent
from gating.comparing.difference import Difference
from gating.comparing.measures import Profile
from gating.diagnostics.rejections import LOCKOUT

LIKELIHOOD = "log-likelihood"
_PARTS = ("misfit", "spread", "dof", "silence")  # kept, but not tested on their own
_SHARE = 0.005  # a rise in the share rejected that is too small to count
_SIGMAS = 0.05  # the same for a bias, in σ, or a correlation
_ROUNDING = 1e-5
"""A baseline keeps six digits."""
_GAIN = 1e-3  # in log-likelihood a row: more than rounding gives
_FEWER = {
    True: 0.95,
    False: 0.5,
}  # the least share of the rows that must still be scored, on a replay and not


class Rules(NamedTuple):
    alpha: float
    tolerance: float
    replay: bool = False
    cautious: bool = False
    """The truth judges the size of the covariances, so a larger S is not in itself worse."""

    def chance(self, changes: Floats, tests: float) -> float:
        """How large a mean of these paired changes may be, with one of so many tests' share of alpha."""
        if self.replay or len(changes) < 2:
            return 0.0
        t = float(stdtrit(len(changes) - 1, 1 - self.alpha / tests))
        return t * float(np.std(changes, ddof=1)) / math.sqrt(len(changes))


def log_likelihood(profile: Profile) -> Floats | None:
    if "spread" not in profile:
        return None
    return np.array([-(a + b) / 2 for a, b in zip(profile["misfit"], profile["spread"], strict=True)])


def _fall(old: Profile, new: Profile, rules: Rules) -> Floats:
    """In log-likelihood, less what a change of all of S within the tolerance accounts for."""
    misfit, spread, dof = (np.array(new[name]) for name in ("misfit", "spread", "dof"))
    reach = 30.0 if rules.cautious else math.log(rules.tolerance) / 2
    undone = np.clip((np.mean(old["spread"]) - spread.mean()) / dof.mean(), -reach, reach)
    least = min(misfit + spread, misfit / np.exp(undone) + spread + dof * undone, key=np.mean)
    return np.asarray((least - old["misfit"] - old["spread"]) / 2)


def _worse(name: str, old: Floats, new: Floats, rules: Rules, tests: int) -> str | None:
    kind, _, component = name.partition(" ")
    before, after, where = (
        float(old.mean()),
        float(new.mean()),
        f" of component {component}" * bool(component),
    )
    if kind == "rows":
        fewer = after < _FEWER[rules.replay] * before - 2 * rules.replay
        return f"only {after:,.0f} rows are scored, where there were {before:,.0f}" if fewer else None
    if kind == "longest":
        locked = after >= LOCKOUT and after > 1.5 * before
        return (
            f"the gate rejects {after:,.0f} rows in a row, where it rejected {before:,.0f}"
            if locked
            else None
        )
    if kind == "level":
        before, after = max(before, 1e-300), max(after, 1e-300)
        change = max(after / max(before, 1), 1 if rules.cautious else min(before, 1) / after)
        if change <= rules.tolerance * (1 + _ROUNDING) * math.exp(
            rules.chance(new / after - old / before, tests)
        ):
            return None
        return (
            f"the errors{where} have {number(after)} times the variance that the filter expects, where they had "
            f"{number(before)}: it is {'over' if after > 1 else 'under'}confident"
        )
    if abs(after) - abs(before) <= rules.chance(new - old, tests) + (
        _SHARE if kind == "rejections" else _SIGMAS
    ):
        return None
    if kind == "rejections":
        return f"the gate rejects {percent(after)} of the rows, where it rejected {percent(before)}"
    unit = "σ" * (kind == "bias")
    return f"the {kind}{where} is {after:+.2f}{unit}, where it was {before:+.2f}{unit}"


def _of_sensor(sensor: str, old: Profile, new: Profile, rules: Rules, sensors: int) -> Iterator[Difference]:
    """A third of alpha is for the likelihood. Where that has risen, only overconfidence and lost rows count."""
    names, sharper = [name for name in old if name not in _PARTS], False
    if lost := [name for name in old if name not in (*new, "silence")]:
        name = "the likelihood" if lost[0] in _PARTS else lost[0]
        yield Difference(lost[0], sensor, 1, 0, f"the log no longer allows a test of {name}", True)
    if (then := log_likelihood(old)) is not None and (now := log_likelihood(new)) is not None:
        fall, before, after = _fall(old, new, rules), float(then.mean()), float(now.mean())
        if fall.mean() > max(math.log(rules.tolerance) / 2, _GAIN, rules.chance(fall, 3 * sensors)):
            text = f"it predicts worse: the log-likelihood is {after:.3f} a row, where it was {before:.3f}"
            yield Difference(LIKELIHOOD, sensor, before, after, text)
        sharper = after - before > max(_GAIN, rules.chance(now - then, 3 * sensors))
    tests = 3 * sensors * max(sum(len(old[name]) > 1 for name in names), 1)
    for name in (name for name in names if name in new):
        kind, before, after = name.partition(" ")[0], float(np.mean(old[name])), float(np.mean(new[name]))
        if sharper and (kind in ("bias", "correlation") or (kind == "level" and after <= max(before, 1))):
            continue
        if how := _worse(name, np.array(old[name]), np.array(new[name]), rules, tests):
            yield Difference(name, sensor, before, after, how, kind == "rows")


def _silence(log: Mapping[str, Profile]) -> float:
    return max((float(np.mean(profile.get("silence", 0.0))) for profile in log.values()), default=0.0)


def regressions(old: Mapping[str, Profile], new: Mapping[str, Profile], rules: Rules) -> list[Difference]:
    found, before, after = [], _silence(old), _silence(new)
    if after > rules.tolerance * before * (1 + _ROUNDING):
        text = (
            f"The log ends in silence: {percent(after)} of its rows hold no value, where {percent(before)} did. "
            "The filter may have diverged"
        )
        found.append(Difference("silence", None, before, after, text))
    for sensor, profile in old.items():
        if sensor in new:
            found += _of_sensor(sensor, profile, new[sensor], rules, len(old))
        else:
            found.append(Difference("sensor", sensor, 1, 0, "the log no longer has this sensor", True))
    return found
