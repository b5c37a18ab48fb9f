"""A reference that plainly does not match: on another clock, in another frame, or in another unit."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from gating._base.arguments import Floats
from gating._base.printing import number
from gating.diagnostics.alignment import FRAMES, Alignment, Paths
from gating.diagnostics.cause import Cause
from gating.diagnostics.finding import Basis, Finding, Rank
from gating.diagnostics.remedy import Align

_DEVIATIONS, _GAIN = 5.0, 3.0
"""The median error must be this many claimed deviations, and this many times what an alignment leaves."""
_ALIKE = (
    1.5  # the simplest alignment that leaves at most this many times the least error is the one that is named
)
_DELAY, _TURN, _OFFSET = 1.0, math.radians(5), 30.0
"""In a run of a model, a sensor's own errors may account for these seconds, this angle and these deviations."""
_CONVENTION = math.radians(45)  # no estimator is typically this far off in attitude
_ROWS, _FEWEST = 2000, 20
_UNITS = {100.0: "centimetres", 1000.0: "millimetres", 1 / 0.3048: "feet", 1e-3: "kilometres"}


def _axes_in_words(found: Alignment) -> str:
    """If the rotation only exchanges and negates axes."""
    M = found.rotation.round()
    if abs(found.rotation - M).max() > 0.05 or (np.eye(len(M)) == M).all():
        return "The reference is a mirror image of the path." * bool(np.linalg.det(found.rotation) < 0)
    if len(M) > 1 and M[0, 1] == M[1, 0] == 1:
        down = " and z negated" * bool(M[-1, -1] < 0)
        return f"The reference has x and y swapped{down}, as north-east-down has against east-north-up."
    moved = [
        f"its {'xyz'[i]} is {'-' * int(row.sum() < 0)}{'xyz'[abs(row).argmax()]}"
        for i, row in enumerate(M)
        if row[i] != 1
    ]
    return f"The reference's axes are {'mirrored' if np.linalg.det(M) < 0 else 'exchanged'}: {' and '.join(moved)}."


def _unit_in_words(scale: float) -> str:
    for size, unit in _UNITS.items():
        for whose, ratio in (("reference is", scale), ("estimates are", 1 / scale)):
            if abs(ratio / size - 1) < 0.05:
                return f"The {whose} in {unit}, if the other is in metres."
    return f"The reference is {number(scale)} times as large, as if in another unit."


def _finding(found: Alignment, before: float, after: float) -> Finding:
    stretched, axes = "scale" in found.kinds, _axes_in_words(found)
    mendable = {*found.kinds} <= {"clock", *FRAMES}
    named = [_unit_in_words(found._scale)] * stretched + [axes] * bool(axes)
    said = named + [str(found)] * (not named or "clock" in found.kinds)
    advice = "Mend the reference's columns or units."
    if mendable:
        advice = f'Mend that, or give --align {",".join(found.kinds)} (align="{",".join(found.kinds)}").'
    return Finding(
        "misaligned",
        None,
        None,
        before,
        (after, before),
        f"{' '.join(said)} Without that, the median error falls from {number(before)} to {number(after)}.",
        f"{advice} If the reference is right, give --align none.",
        remedy=Align(found.kinds, found.clock, found.angle, tuple(found.shift.tolist()))
        if mendable
        else None,
        _rank=Rank.FRAME,
        _basis=Basis.TRUTH,
    )


def mismatch(paths: Paths, deviation: float, of_model: bool) -> Finding | None:
    """``deviation`` is the typical one that is claimed for an axis, or 0 if none is."""
    paths = paths.thinned(_ROWS)
    if (
        len(given := paths.fit(None, None)[1]) < _FEWEST
        or (before := float(np.median(given))) <= _DEVIATIONS * deviation
    ):
        return None
    frames = [*FRAMES[: len(paths.axes)], "mirror", "scale"]
    tried = [(None, paths.clock(None)), *((own, None) for own in frames)]
    clock = paths.clock("scale")
    fits = [
        paths.fit(*own, trim=True)
        for own in (*tried, *((own, clock) for own in frames))
        if own != (None, None)
    ]
    spread = float(np.median(np.linalg.norm(paths.places - np.median(paths.places, axis=0), axis=1)))
    # A path that hardly moves can be turned, or shrunk, onto any other.
    left = [(own, float(np.median(rest))) for own, rest in fits if len(rest)]
    left = [(own, after) for own, after in left if own.kinds == ("shift",) or _GAIN * after < spread]
    least = min(after for _, after in left)
    found, after = next(own for own in left if own[1] <= _ALIKE * least + 1e-9 * before)
    slight = abs(found.clock) < _DELAY and found.angle < _TURN and 1 / _ALIKE < found._scale < _ALIKE
    if slight and np.linalg.det(found.rotation) > 0 and of_model:
        is_offset = found.kinds != ("shift",) or before < _OFFSET * deviation
        if (
            is_offset
            and np.linalg.norm(found._undo(paths.places) - paths.places, axis=1).min() < _OFFSET * deviation
        ):
            return None
    return _finding(found, before, after) if before > _GAIN * after else None


def other_convention(attitude: Floats) -> Finding | None:
    """From the attitude's errors, as rotation vectors."""
    if (typical := float(np.median(np.linalg.norm(attitude, axis=1)))) < _CONVENTION:
        return None
    evidence = f"The attitudes are typically {number(math.degrees(typical))}° apart."
    advice = "Give both the same order of the quaternion's parts, the same body axes, and the turn from body to world."
    return Finding(
        "misaligned",
        None,
        None,
        typical,
        (0.0, typical),
        evidence,
        advice,
        "attitude",
        _rank=Rank.FRAME,
        _harm=-1,
        _basis=Basis.TRUTH,
    )


class Misaligned(Cause):
    headlines: ClassVar = {"misaligned": "the reference does not match the estimates"}

    @staticmethod
    def explain(mine: Finding, other: Finding) -> tuple[Finding, Finding | None]:
        return mine, None if other._basis is Basis.TRUTH else other
