"""Fit the chosen model on all the rows that took part, and judge it on those that did not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from scipy.special import ndtri

from gating._base.arguments import Bools
from gating._base.notes import detail
from gating.diagnostics import Verdict, check
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.batch import Run, run_of
from gating.fitting.extensions.modes import modes_of
from gating.fitting.improving.fitting import STEPS, Trial, near_top, space_for
from gating.fitting.improving.result import REGIONS, Candidate
from gating.fitting.improving.scoring import Logs
from gating.fitting.improving.search import HeldOut
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Optimum
from gating.fitting.objectives.reference import TruthLikelihood
from gating.fitting.parameters import Parameter
from gating.fitting.runs import under
from gating.fitting.search import Move
from gating.fitting.truth.tuning import checked, part_of, top_of
from gating.models.model import Model
from gating.models.parameters import Covariance

_CARE = 5
"""The last climb goes on for gains this many times smaller than a candidate's does."""
_SLACK = 1.1
"""The fit's own error in the level of S, which the held-out rows must not be blamed for."""


def refitted(
    model: Model, move: Move, logs: Logs, alpha: float, margin_for: Callable[[Model], float] | None
) -> tuple[Model, dict[str, Parameter], float]:
    """The model, its parameters and its log-likelihood. The intervals come from the scatter of the rows' scores."""
    space = space_for(model, move, logs)
    objective = logs.objective(likelihood := logs.likelihood(space)).remembering()
    theta = near_top(objective, space.origin, STEPS, _CARE)
    if isinstance(likelihood, TruthLikelihood) and len(modes_of(model.motion)) == 1:
        # A gate makes this likelihood jagged, so a climb stops early. `tune` searches more widely.
        with suppress(GatingError):
            theta = max(theta, top_of(likelihood)[1].theta, key=objective)
    terms = objective.terms(theta).copy()
    cov = Uncertainty.by_scores(objective, Optimum(theta, float(terms.sum())), logs.lasting(terms)).cov
    half = ndtri(1 - alpha / 2) * np.sqrt(abs(cov.diagonal()))
    margin = model.margin if margin_for is None else margin_for(space.model(theta))
    growth = (margin / model.margin) ** space.powers
    low, value, high = (growth * space.values(objective.clipped(theta + side * half)) for side in (-1, 0, 1))
    parameters, held = {}, logs.constraints
    for block, part in space.parts:
        unit, kinds = 1.0, block.kinds
        if (
            isinstance(block, Covariance) and block.mode == "scale"
        ):  # a factor on the search's start says nothing
            if block.sensor is not None or (
                block.name == "Q" and type(model.motion) is type(held.given.motion)
            ):
                unit = held.factor(model, block.sensor)
            elif not block.relative:
                unit, kinds = float(block.start.diagonal().max()), ["variance"]
        for i, (name, kind) in enumerate(zip(block.names, kinds, strict=True), part.start):
            parameters[name] = Parameter(
                float(value[i] * unit), (float(low[i] * unit), float(high[i] * unit)), kind
            )
    return space.model(theta)._with_margin(margin), parameters, float(terms.sum())


def candidates(judge: HeldOut, best: Trial) -> tuple[Candidate, ...]:
    """All on the same rows."""
    common = np.all([trial.terms != 0 for trial in judge.tried], axis=0)
    latest = {own.parts: own for own in (*judge.tried, best)}
    return tuple(
        Candidate(
            " + ".join(parts) or "Q and R tuned",
            trial.parameters,
            float(trial.terms[common].mean()),
            tuple(float(np.mean(trial.regions[common] <= own)) for own in REGIONS),
            trial is best,
        )
        for parts, trial in latest.items()
    )


def filtered(logs: Logs, model: Model) -> list[Run]:
    return [run_of(under(own, model), sized=False) for own in logs.problems]


def judged(
    runs: Sequence[Run], rows: Sequence[Bools] | None, logs: Logs, alpha: float, tolerance: float = 1.0
) -> Verdict:
    """`check` of some rows of each run."""
    kept = [index for index in range(len(runs)) if rows is None or rows[index].any()]
    parts = [runs[index] if rows is None else part_of(runs[index], rows[index]) for index in kept]
    if logs.references is None:
        return check([own.innovations for own in parts], alpha=alpha, tolerance=tolerance)
    return checked(parts, [logs.references[index] for index in kept], alpha, tolerance)


def held_out(
    runs: Sequence[Run], tails: Sequence[Bools], logs: Logs, alpha: float
) -> tuple[Verdict, list[str]]:
    """The verdict on the held-out rows, and what the model still gets wrong there."""
    verdict = judged(runs, tails, logs, alpha * MODEL_SHARE, _SLACK)
    whose = [
        f"{own.sensor}: " * (len(verdict.sensors) > 1 and own.sensor is not None) for own in verdict.findings
    ]
    wrong = (f"{name}{own.evidence}" for name, own in zip(whose[:3], verdict.findings, strict=False))
    return verdict, [detail(f"Still wrong on the held-out rows. {own}") for own in wrong]
