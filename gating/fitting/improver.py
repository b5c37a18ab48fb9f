"""`improve`: the simplest model that predicts about as well as any that is tried."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gating._base.arguments import fraction
from gating.diagnostics.matching import asking
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.budget import limited
from gating.fitting.improving.choice import constraints_of, improved
from gating.fitting.improving.result import Improvement
from gating.fitting.objectives.reference import references_of
from gating.fitting.rows.tuning import Asked
from gating.fitting.space import Freedom
from gating.fitting.tuner import Given, search
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.models.model import Model

if TYPE_CHECKING:
    from gating.tracking import Tracker


def _on_scans(
    model: Model, given: Given, freedom: Freedom, asked: Asked, white: bool, progress: bool
) -> Improvement:
    from gating.fitting.scans.improving import improve_scans

    def on_tracks(problems: list[Problem]) -> Improvement:
        # A track's wrong detections would pass for wander or jitter.
        held = replace(constraints_of(problems, freedom, asked.robust), only=frozenset({"modes", "outliers"}))
        return improved(problems, None, asked.holdout, asked.alpha, progress, white, held)

    scene = given.scene(model, given.z)
    offsets = freedom._replace(free=[own for own in freedom.free if own.startswith("offset")])
    tuned = search(model, offsets, given, asked._replace(holdout=0.0), white).conclude().fit
    return improve_scans(scene, tuned, on_tracks, asked.alpha)


def improve(
    model: Model | Tracker,
    z: Any,
    *,
    t: Any = None,
    u: Any = None,
    prior: Any = None,
    t0: Any = None,
    gate: Gate | float | None = None,
    birth: Gaussian | None = None,
    field_of_view: Any = None,
    max_range: float | Mapping[str, float] | None = None,
    max_coast: float | None = None,
    confirm_within: float | None = None,
    truth: Any = None,
    align: str | Iterable[str] | None = None,
    Q: str = "scale",
    R: str | Mapping[str, str] = "scale",
    free: Iterable[str] = (),
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    robust: bool = True,
    white: bool = False,
    holdout: float | None = 0.2,
    alpha: float = 0.05,
    max_time: float | None = None,
    progress: bool = False,
) -> Improvement:
    """Try richer models than the given one, and return the simplest that predicts about as well as any.

    It tries another motion, two or three modes, outliers, jitter in the time stamps, wander, delay and offsets.
    A part is kept only if it predicts clearly better in cross-validation.

    Parameters
    ----------
    model, z, t, u, prior, t0, gate, align, white, alpha, max_time, progress
        As for `tune`, with pooled logs too. Each sensor's noise is taken as its stated accuracy, which is kept
        unless the data show its errors to be white. With a ``prior``, the motion keeps its states.
    birth, field_of_view, max_range, max_coast, confirm_within : optional
        As for `tune`, when ``z`` is a list of scans. The models are then tried on the tracker's own tracks.
    truth : Reference or array_like of shape (N, n), or a list with one for each log, optional
        Fit and choose by the true errors.
    Q, R, free, bounds
        As for `tune`, and they hold for every candidate. The motion is kept if its Q is fixed or bounded.
    robust : bool
        Whether to try `Outliers`, and to leave out a rare wild row.
    holdout : float or None
        This last share of each log takes no part in the fit or the choice. The result is judged on it.

    Returns
    -------
    Improvement
        What `tune` returns, with ``candidates``, ``added`` and ``summary``.
    """
    life = {"field_of_view": field_of_view, "max_range": max_range, "confirm_within": confirm_within}
    model, given = Given.of(model, z, t, u, prior, t0, gate, birth=birth, max_coast=max_coast, **life)
    share, alpha = fraction(holdout, "holdout") if holdout else 0.0, fraction(alpha, "alpha")
    if given.life or runs.are_scans(given.z):
        if truth is not None or not runs.are_scans(given.z):
            raise GatingError(
                "With birth, improve takes one list of scans, and no truth. Then tune to the truth."
            )
        freedom = Freedom(Q, R, [free] if isinstance(free, str) else list(free), bounds)
        with limited(max_time):
            asked = Asked(robust, share, alpha, 1.0, lambda: None)
            return _on_scans(model._labelled(1.0) if white else model, given, freedom, asked, white, progress)
    problems = runs.problems_of(model, given.z, t, u, prior, t0, as_gate(gate))
    truth = asking(truth, align)
    references = None if truth is None else references_of(truth, problems)
    held = constraints_of(problems, Freedom(Q, R, free, bounds), robust)
    with limited(max_time):
        return improved(problems, references, share, alpha, progress, white, held)
