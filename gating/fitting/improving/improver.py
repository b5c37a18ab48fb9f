"""`improve`: the simplest model that predicts about as well as any that is tried."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gating._base.arguments import Bools, collected, fraction, instance
from gating._base.printing import counted, listed
from gating._base.progress import showing
from gating.diagnostics.matching import asking
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.budget import limited, stopped
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.modes import modes_of
from gating.fitting.improving import handover
from gating.fitting.improving.accuracy import keep_stated
from gating.fitting.improving.constraints import Constraints
from gating.fitting.improving.fitting import Trial
from gating.fitting.improving.labels import added, labelled
from gating.fitting.improving.result import Improvement
from gating.fitting.improving.scoring import SHORTEST, Logs, measured
from gating.fitting.improving.search import HeldOut
from gating.fitting.objectives.reference import references_of
from gating.fitting.rows.placeholders import Placeholders
from gating.fitting.rows.readings import screened
from gating.fitting.rows.stated import Stated, stated_by_rows
from gating.fitting.rows.white import shows_white
from gating.fitting.search import stepwise
from gating.fitting.space import Freedom, Space
from gating.fitting.tuner import Given, search
from gating.fitting.rows.tuning import Asked
from gating.gaussian import Gaussian
from gating.gate import Gate, as_gate
from gating.models.model import Model
from gating.reference import Reference

if TYPE_CHECKING:
    from gating.tracking import Tracker

_MOST_PARTS = 8
FEWEST_ROWS, MOST_SEARCHED = 80, 20_000
"""The search needs the first, and takes no more than the second from the starts of the logs."""


def _cautions(best: Trial, logs: Logs) -> Iterator[str]:
    added = (
        own for own in SENSOR_ERRORS.values() if any(own.item(name) in best.move.free for name in logs.paces)
    )
    if logs.references is None and (relative := [own.name for own in added if own.needs_another]):
        yield f"With no reference, a sensor's {listed(relative)} is only relative to the rest."


def improved(
    problems: list[Problem],
    references: list[Reference] | None,
    holdout: float,
    alpha: float,
    progress: bool,
    white: bool = False,
    constraints: Constraints | None = None,
) -> Improvement:
    given = problems[0].model._labelled(1.0) if white or references is not None else problems[0].model
    readings = screened(problems, (held := constraints or Constraints.none(given)).robust)
    placeholders = (
        Placeholders.of(readings.problems) if references is None else Placeholders({}, readings.problems)
    )
    whole = Logs(placeholders.left_out(), references, readings.floors, readings.cells, held).leading(1.0)
    seen = whole.leading(1 - holdout)
    if (count := sum(map(measured, seen.problems))) < FEWEST_ROWS or not seen.paces:
        raise GatingError(
            f"improve needs {FEWEST_ROWS} new readings at different times to fit, besides those held out, and there "
            f"{'is' if count == 1 else 'are'} {count}. Pool several logs, or use tune."
        )
    notes = [*dict.fromkeys(note for own in problems for note in own.timeline.notes), *readings.notes]
    if short := len(problems) - len(whole.problems):
        notes.append(f"Left out {counted(short, 'log')} with fewer than {SHORTEST} readings.")

    with showing(progress, "candidates fitted") as advance:
        judge = HeldOut(given, seen.leading(min(MOST_SEARCHED / seen.rows, 1.0)), advance)
        best = stepwise(judge.first, judge, _MOST_PARTS)
        is_white, margin_for = partial(shows_white, seen.problems, best.model), None
        stated = None if white or references is not None else Stated.by(given, seen.problems)
        if stated is not None and stated.is_unsafe(best.model) and not is_white(stated):
            grows = Space(given, held.freedom, seen.paces).takes_margin
            best, margin_for = (
                keep_stated(judge, best, stated, whole=not grows),
                stated.margin if grows else None,
            )
        model = best.model
        if len(modes_of(model.motion)) > len(modes_of(given.motion)):
            model = labelled(model)
        # Where a reference's likelihood is jagged, the top that `tune` finds from the given model may be higher.
        starts = [model, given] if references is not None and not best.parts else [model]
        refits = (handover.refitted(own, best.move, seen, alpha, margin_for) for own in starts)
        model, parameters, log_likelihood = max(refits, key=lambda own: own[2])
    found, tails = handover.filtered(whole, model), [runs.tail(own, holdout) for own in whole.problems]
    held_out, wrong = handover.held_out(found, tails, whole, alpha) if holdout else (None, [])
    model, remarks = placeholders.handed(model)
    return Improvement(
        model,
        parameters,
        log_likelihood,
        (*stopped(), *wrong),
        runs.named(problems, readings.wild),
        partial(_before, whole, given, alpha),
        handover.judged(found, [~own for own in tails], whole, alpha * MODEL_SHARE),
        held_out,
        alpha,
        None,
        _is_white=is_white,
        _stated=stated_by_rows(problems),
        _held_out_before=partial(_before, whole, given, alpha, tails) if holdout else None,
        candidates=handover.candidates(judge, best),
        added=added(best.parts, model),
        notes=(*notes, *remarks, *_cautions(best, seen)),
        _logs=problems,
        _references=references,
        _given=given,
        _held=readings.held,
        _run=max(found, key=lambda own: len(own.t)),
    )


def constraints_of(problems: list[Problem], freedom: Freedom, robust: bool) -> Constraints:
    """Refuses what `tune` refuses."""
    freedom = freedom._replace(free=(freedom.free,) if isinstance(freedom.free, str) else tuple(freedom.free))
    if freedom != Freedom("scale", "scale"):
        Space(problems[0].model, freedom, runs.paces(problems))
    return Constraints(problems[0].model, freedom, robust)


def _before(logs: Logs, model: Model, alpha: float, rows: Sequence[Bools] | None = None) -> Any:
    return handover.judged(handover.filtered(logs, model), rows, logs, alpha)


def _on_scans(model: Model, given: Given, freedom: Freedom, asked: Asked, white: bool, progress: bool) -> Improvement:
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
    A part is kept only if it predicts rows that its fit did not use clearly better.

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
            raise GatingError("With birth, improve takes one list of scans, and no truth. Then tune to the truth.")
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
