"""Whether a source is noisier than its parameter says, and the value that would fit.

An innovation holds the sensor's noise and its slow error. The difference of two successive ones holds
twice the variance of the noise, and hardly any of the slow error, so that is what is tested.
"""

from __future__ import annotations

import math

import numpy as np

from gating._base import chi2
from gating._base.arguments import Bools, Floats
from gating._base.printing import number
from gating.diagnostics.flight_health import Change
from gating.innovations.flight import Aid, Knob

_FEWEST = 20  # rows
_TOO_NOISY = 1.5
"""Noise is a fault when its variance is shown to be over this many times S."""
_WORTH = 0.5
"""What a difference is worth in degrees of freedom: 2/3 as neighbours share a row, and less for the trimming."""
_MEDIAN, _WITHIN_3 = 0.4549, 0.9733  # the median of χ²(1), and its mean below 9
_BROKEN = 9.0  # times S, from which noise points to the hardware before the parameter
_FAR = 3.0  # σ at which a median innovation is more than a slow error
_LEVER = 0.5  # the least share of S that R must have, for the log to support a value


def _power(values: Floats) -> float:
    """The mean square, without the values beyond 3σ."""
    if not len(squares := values[np.isfinite(values)] ** 2):
        return 0.0
    power = float(np.median(squares)) / _MEDIAN
    for _ in range(3):
        power = float(squares[squares <= 9 * power].mean()) / _WITHIN_3
    return power


def levels(aid: Aid, rows: Bools | slice = slice(None)) -> Floats:
    """For each axis, the variance of the noise over S."""
    z = aid.residual[rows] / np.sqrt(aid.S[rows])
    return np.array([_power(own) / 2 for own in np.diff(z, axis=0).T])


def described(knob: Knob) -> str:
    """Such as "EKF2_GPS_P_NOISE (0.5, only a floor)"."""
    facts = [f"{knob.value:g}"] if knob.value is not None else []
    facts += ["only a floor"] * knob.floor + ["a variance"] * knob.squared
    facts += [f"blended with {knob.blend}"] * bool(knob.blend)
    return f"{knob.name} ({', '.join(facts)})" if facts else knob.name


def _fitting(knob: Knob, power: float, S: float, R: float | None) -> float | None:
    """The parameter at which S would be ``power``, the mean square of the innovations.

    With a steady gain K = 1 − R/S, each unit more of the sensor's variance adds 2 / (2 − K) to that mean square.
    """
    stated = None if knob.value is None else knob.times**2 * knob.value ** (1 if knob.squared else 2)
    if knob.blend and stated is not None:  # both ends grow alike, whatever the blend
        R = R or S
        return (
            float(f"{math.sqrt(stated * (1 + (power - S) * (1 + R / S) / 2 / R)):.2g}") if power > S else None
        )
    if R is None:  # a floor may have yielded to the sensor's own figure, and S is then the best guess at that
        R = S if knob.floor or stated is None else min(stated, S)
    if R < _LEVER * S:
        return None
    # The rest of R, such as the variance of a barometer's bias, stays. A floor must cover it all.
    own = R if knob.floor or stated is None else stated
    variance = (own + (power - S) * (1 + R / S) / 2) / knob.times**2
    value = float(f"{variance if knob.squared else math.sqrt(variance):.2g}") if variance > 0 else 0.0
    return value if value > (knob.value or 0) else None


def too_noisy(aid: Aid, calm: Bools, chance: float) -> Change | None:
    """Judge the ``calm`` rows. A source whose noise is as stated, or up to 1.5 times that, is flagged at ``chance``."""
    rows = calm & (aid.t >= max((own.since for own in aid.noise), default=-np.inf))
    if rows.sum() < _FEWEST or aid.routine or not len(found := levels(aid, rows)):
        return None
    axis, dof = int(found.argmax()), _WORTH * (rows.sum() - 1)
    if found[axis] * dof / float(chi2.isf(chance / len(found), dof)) <= _TOO_NOISY:
        return None
    knob = aid.noise[axis] if aid.noise else None
    axes = [k for k in range(len(found)) if aid.noise[k : k + 1] == aid.noise[axis : axis + 1]]
    axes = [k for k in axes if found[k] > found[axis] / _TOO_NOISY]  # those that are alike are pooled
    S = float(np.nanmedian(aid.S[rows][:, axes]))
    power = S * _power((aid.residual / np.sqrt(aid.S))[rows][:, axes].ravel())
    unit = f" {aid.unit}".rstrip()
    evidence = (
        f"{aid.name} is noisier than the estimator assumes: its innovations scatter by {number(math.sqrt(power), 2)}"
        f"{unit}, where it expects {number(math.sqrt(S), 2)}{unit}."
    )
    brief = f"{aid.name} is noisier than the estimator assumes."
    look = f"Look for the cause at the {aid.device} first."
    if knob is None:
        advice = f"{look} No parameter sets this noise."
        return Change(aid.name, None, None, None, False, power / S, evidence, advice, brief)
    R = None if aid.R is None else float(np.median(aid.R[rows][:, axes]))
    value = _fitting(knob, power, S, R if R is not None and R > 0 else None)
    if value is None:
        advice = f"{look} Raising {described(knob)} may help, but the log supports no value: it makes up little of S."
    elif value > knob.most:
        advice = f"No allowed value covers that: {knob.name} ends at {knob.most:g}. {look}"
        brief, value = f"{brief} Mend the {aid.device}.", None
    else:
        how = f"{knob.name}{'' if knob.value is None else f' from {knob.value:g}'} to about {value:g}"
        how += f", and {knob.blend} by the same factor" * bool(knob.blend)
        if power > _BROKEN * S:
            advice = f"That is far beyond its setting. {look} If it cannot be mended, raise {how}."
            brief += f" Mend the {aid.device}, or raise {how}."
        else:
            advice = f"Raise {how}, unless the noise can be mended at the {aid.device}."
            brief += f" Raise {how}."
        if knob.floor:
            advice += " It is only a floor: a larger accuracy that the sensor reports is used in its place."
    return Change(aid.name, knob.name, knob.value, value, knob.floor, power / S, evidence, advice, brief)


def far_off(aid: Aid, calm: Bools) -> Change | None:
    """A source that the estimator keeps using, and keeps far from, in most of the ``calm`` rows."""
    z = (aid.residual / np.sqrt(aid.S))[calm]
    if aid.routine or not z.size or len(z) < _FEWEST or np.ptp(aid.t[calm]) < _FEWEST:
        return None
    offsets = abs(np.median(np.nan_to_num(z), axis=0))
    if (far := float(offsets.max())) <= _FAR:
        return None
    amount = (
        f"{number(abs(float(np.nanmedian(aid.residual[calm, offsets.argmax()]))), 2)} {aid.unit}".rstrip()
    )
    brief = f"{aid.name} stays {amount} from the estimate, which is {number(far, 2)}σ."
    advice = (
        f"Look for an offset, a wrong mounting or a wrong delay at the {aid.device}, or at the sensor that the "
        "estimator follows in its place. More noise would only hide it."
    )
    return Change(
        aid.name, None, None, None, False, far**2, f"{brief} That is more than a slow error.", advice, brief
    )
