"""Whether a filter has become worse than it was, on logs that need never have been consistent.

A log is reduced to the means of 20 batches of rows. Batches are compared in pairs, which is valid for fresh
data and very sharp when the same recording is run again.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import stdtrit

from gating._base.arguments import Floats
from gating._base.printing import number, percent
from gating.diagnostics.rejections import LOCKOUT
from gating.diagnostics.sample import Sample, sample_of
from gating.diagnostics.silence import unexplained
from gating.gate import NEAR_MISS_TAIL
from gating.innovations import Innovations

BATCHES = 20  # batch means kept of each measure
Profile = dict[str, list[float]]
"""One sensor's measures by name, such as ``"bias x"``."""
_CLIP = 5.0  # standardised residuals are clipped to this
_SHARE = 0.005  # a rise in the share rejected that is too small to count
_SIGMAS = 0.05  # the same for a bias, in σ, or a correlation
_ROUNDING = 1e-5
"""A baseline keeps six digits."""


def _batches(values: Floats) -> list[float]:
    values = values[~np.isnan(values)]
    return [float(part.mean()) for part in np.array_split(values, BATCHES)] if len(values) >= BATCHES else []


def _profile(sample: Sample) -> Profile:
    log = sample.log
    edges = np.flatnonzero(np.diff(np.r_[0, log.rejected, 0]))
    cap = sample.quantile(NEAR_MISS_TAIL)
    found = {
        "rows": [float(len(log))],
        "longest run": [float(np.max(edges[1::2] - edges[::2], initial=0))],
        "rejections": _batches(log.rejected.astype(float)),
        "level": _batches(np.fmin(sample.nis, cap) / log.dof),
    }
    for name, z in zip(
        sample.source.components, () if sample.z is None else sample.z.clip(-_CLIP, _CLIP), strict=False
    ):
        if power := np.nansum(z**2) / max((~np.isnan(z)).sum(), 1):
            found |= {f"bias {name}": _batches(z), f"correlation {name}": _batches(z[1:] * z[:-1] / power)}
            found[f"level {name}"] = _batches(z**2) if len(sample.source.components) > 1 else []
    return {name: values for name, values in found.items() if values}


def profiles(log: Innovations) -> dict[str, Profile]:
    """Each sensor's measures. If the log ends in silence, each also has the share of rows that it takes."""
    silent = unexplained(log)
    shared = {"silence": _batches(silent.astype(float))} if silent.any() and len(log) >= BATCHES else {}
    return {name: _profile(sample_of(log[name])) | shared for name in log.sensors}


def _silence(log: Mapping[str, Profile]) -> float:
    return max((float(np.mean(profile.get("silence", 0.0))) for profile in log.values()), default=0.0)


def _worse(
    name: str, old: Floats, new: Floats, strictness: float, tolerance: float, cautious: bool
) -> str | None:
    kind, _, component = name.partition(" ")
    before = float(old.mean())
    after = float(new.mean())
    where = f" of component {component}" if component else ""
    if kind == "rows":
        return (
            f"only {after:,.0f} rows are scored, where there were {before:,.0f}"
            if after < before / 2
            else None
        )
    if kind == "longest":
        locked = after >= LOCKOUT and after > 1.5 * before
        return (
            f"the gate rejects {after:,.0f} rows in a row, where it rejected {before:,.0f}"
            if locked
            else None
        )
    if kind == "level":
        before, after = max(before, 1e-300), max(after, 1e-300)
        noise = strictness * float(np.std(new / after - old / before, ddof=1))
        fall = 1 if cautious else min(before, 1) / after
        if max(after / max(before, 1), fall) <= tolerance * math.exp(noise):
            return None
        return (
            f"the errors{where} have {number(after)} times the variance that the filter expects, where they had "
            f"{number(before)}: it is {'over' if after > 1 else 'under'}confident"
        )
    noise = strictness * float(np.std(new - old, ddof=1))
    if abs(after) - abs(before) <= noise + (_SHARE if kind == "rejections" else _SIGMAS):
        return None
    if kind == "rejections":
        return f"the gate rejects {percent(after)} of the rows, where it rejected {percent(before)}"
    unit = "σ" if kind == "bias" else ""
    return f"the {kind}{where} is {after:+.2f}{unit}, where it was {before:+.2f}{unit}"


def regressions(
    old: Mapping[str, Profile],
    new: Mapping[str, Profile],
    alpha: float,
    tolerance: float,
    *,
    cautious: bool = False,
) -> list[str]:
    """A sentence for each way in which the new log is worse. With ``cautious``, smaller innovations are not."""
    tests = sum(len(values) == BATCHES for profile in old.values() for values in profile.values())
    strictness = float(stdtrit(BATCHES - 1, 1 - alpha / (2 * max(tests, 1)))) / math.sqrt(BATCHES)
    found = []
    if _silence(new) > tolerance * _silence(old) * (1 + _ROUNDING):
        found.append(
            f"The log ends in silence: {percent(_silence(new))} of its rows hold no value, where "
            f"{percent(_silence(old))} did. The filter may have diverged."
        )
    for sensor, stored in old.items():
        profile = {name: values for name, values in stored.items() if name != "silence"}
        if sensor not in new:
            found.append(f"{sensor}: the log no longer has this sensor.")
            continue
        if lost := [name for name in profile if name not in new[sensor]]:
            found.append(f"{sensor}: the log no longer allows a test of {lost[0]}.")
        for name, values in profile.items():
            if name not in lost and (
                how := _worse(
                    name, np.array(values), np.array(new[sensor][name]), strictness, tolerance, cautious
                )
            ):
                found.append(f"{sensor}: {how}.")
    return found
