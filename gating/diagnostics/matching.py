"""Make a reference fit to be compared with a run: on its clock, in its frame, and without its own faults."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gating._base import time
from gating._base.arguments import Bools, Floats
from gating._base.notes import detail
from gating._base.printing import counted, listed
from gating.diagnostics.alignment import FRAMES, Alignment, Paths, aligned, kinds_of
from gating.diagnostics.causes.misaligned import mismatch
from gating.diagnostics.finding import Finding
from gating.errors import GatingError
from gating.reference import Reference

POSITION = ("x", "y", "z")
_STEPS, _ERRORS = 5, 10
"""A wild row of a reference jumps by this many of its usual steps, and has this many times the median error."""
_ROUGH = 0.2  # the share of the median error at which that of interpolating a sparse reference matters


class Match(NamedTuple):
    alignment: Alignment | None = None
    mismatch: Finding | None = None
    notes: tuple[str, ...] = ()


def asking(truth: Any, align: str | Iterable[str] | None) -> Any:
    """The truth, with the alignment that each of its references is to get."""
    if not (kinds := kinds_of(align)):
        return truth
    if isinstance(truth, Reference):
        return truth._with(_asked=kinds, _match=None)
    if isinstance(truth, Mapping):
        return {name: asking(own, kinds) for name, own in truth.items()}
    if isinstance(truth, list | tuple) and truth and all(isinstance(own, Reference) for own in truth):
        return [asking(own, kinds) for own in truth]
    if kinds == ("none",):
        return truth
    raise GatingError("align needs a Reference as truth.")


def _jumps(values: Floats) -> tuple[Floats, Bools]:
    """How far each row lies from its neighbours' median, and where that is many steps."""
    from scipy.ndimage import median_filter

    usual = _STEPS * np.median(np.linalg.norm(np.diff(values, axis=0), axis=1))
    jumps = np.linalg.norm(
        [own - median_filter(own, 7, mode="mirror") for own in np.ascontiguousarray(values.T)], axis=0
    )
    return jumps, jumps > usual


def _wild(paths: Paths) -> Bools:
    """The rows at which the reference jumps, and the estimate does not."""
    values, s = paths.reference.values[:, paths.axes], paths.reference._seconds
    inside = (s >= paths.s[0]) & (s <= paths.s[-1])
    if inside.sum() < 2 * _ERRORS:
        return np.zeros(len(s), bool)
    errors = np.linalg.norm(
        np.column_stack([np.interp(s, paths.s, own) for own in paths.places.T]) - values, axis=1
    )
    if not (far := inside & (errors > _ERRORS * np.median(errors[inside]))).any():
        return np.zeros(len(s), bool)
    jumps, sudden = _jumps(values)
    return np.asarray(far & sudden & (jumps > errors / 2))


def _reach(paths: Paths) -> float:
    """Half a step of the run, if the reference is too sparse to follow the motion between its rows."""
    reference, step = paths.reference, float(np.median(np.diff(paths.s)))
    if len(reference) < 3 or np.median(np.diff(reference._seconds)) < 1.5 * step:
        return np.inf
    sag = np.median(np.linalg.norm(np.diff(reference.values[:, paths.axes], 2, axis=0), axis=1)) / 8
    errors = paths.fit(None, None)[1]
    return step / 2 if len(errors) and sag > _ROUGH * np.median(errors) else np.inf


def matched(run: Any, reference: Reference, thin: bool = True) -> Reference:
    """``run`` is a run of a model, or `Estimates`. Unless ``thin``, a sparse reference is interpolated throughout."""
    if reference._match is not None:
        return reference
    names, kinds, notes = getattr(run, "model", run).state_names, reference._asked, list[str]()
    reference._axes(names)
    position = [name for name in POSITION if name in reference.states]
    at, axes = [names.index(name) for name in position], [reference.states.index(name) for name in position]
    variances = np.zeros(len(run.t)) if run.P is None else run.P[:, at, at].sum(axis=1) / max(len(at), 1)
    known = (
        np.isfinite(run.x[:, at]).all(axis=1) & np.isfinite(variances) & np.r_[run.t[1:] != run.t[:-1], True]
    )
    if not position or known.sum() < 3:
        if {*kinds} - {"none"}:
            raise GatingError(
                "align needs a position, x, y or z, in the reference and in three estimates or more."
            )
        return reference._with(_match=Match())

    def paths_to(own: Reference) -> Paths:
        return Paths(own._since_start(run.t[known]), run.x[known][:, at], own, axes)

    def moved(own: Reference) -> tuple[Reference, Alignment | None]:
        if not {*kinds} - {"none"}:
            return own, None
        paths, frame = paths_to(own), next((kind for kind in kinds if kind in FRAMES), None)
        if (clock := paths.clock(frame) if "clock" in kinds else None) is None and "clock" in kinds:
            raise GatingError(
                "No shift of the clock leaves the reference and the estimates enough in common."
            )
        found = paths.fit(frame, clock)[0]
        return aligned(own, found, axes), found

    new, alignment = moved(reference)
    if (wild := _wild(paths_to(new))).any():
        stamps = listed([time.stamp(own) for own in reference.t[wild]])
        notes.append(f"Left out {counted(int(wild.sum()), 'wild row')} of the reference, at t = {stamps}.")
        new, alignment = moved(reference._without(wild))
    paths = paths_to(new)
    claims = float(np.sqrt(np.median(variances[known]))), hasattr(run, "model")
    if (found := None if "none" in kinds else mismatch(paths, *claims)) and kinds:
        found = mismatch(paths_to(reference), *claims) or found  # as the user's file has it
    if thin and (reach := _reach(paths)) < np.inf:
        new = new._with(_reach=reach)
        notes.append(
            detail(
                "The reference is too sparse to interpolate, so only the rows nearest its own are compared."
            )
        )
    return new._with(_match=Match(alignment, found, tuple(notes)))


def usable(run: Any, reference: Reference, thin: bool = True) -> Reference:
    """For a fit, which must not absorb a reference that does not match."""
    if (found := (new := matched(run, reference, thin))._match.mismatch) is not None:
        raise GatingError(
            f"The reference does not match, so nothing was fitted. {found.evidence} {found.advice}"
        )
    return new
