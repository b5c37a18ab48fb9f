"""Choose among richer models on each target's own rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from gating._base.arguments import Bools
from gating._base.printing import counted, listed
from gating._base.progress import showing
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.budget import stopped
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
from gating.fitting.rows.placeholders import Placeholders
from gating.fitting.rows.readings import screened
from gating.fitting.rows.stated import Stated, stated_by_rows
from gating.fitting.rows.white import shows_white
from gating.fitting.search import stepwise
from gating.fitting.space import Freedom, Space
from gating.models.model import Model
from gating.reference import Reference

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
        notes += [
            f"The log cannot tell {a} from {b}, so neither was added. Log changes of speed, and turns both ways."
            for a, b in sorted(judge.untold)
        ]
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
        # A reference's likelihood is jagged. With nothing added, a top far from that of `tune` is only a gate's luck.
        start = given if references is not None and not best.parts else model
        model, parameters, log_likelihood = handover.refitted(start, best.move, seen, alpha, margin_for)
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
