"""Fit the chosen model on all the rows that took part, and judge it on those that did not."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from scipy.special import chdtr, ndtri

from gating._base.arguments import Bools
from gating._base.printing import counted
from gating.consistency import Verdict, check
from gating.errors import GatingError
from gating.filtering.batch import Run, run_of
from gating.improving.fitting import STEPS, Move, ascend, scores, space_for
from gating.improving.parts import modes_of
from gating.improving.result import REGIONS, Candidate
from gating.improving.scoring import Logs
from gating.improving.search import Search
from gating.models.model import Model
from gating.models.parameters import Covariance
from gating.tuning.evidence import MODEL_SHARE
from gating.tuning.fit import Parameter
from gating.tuning.runs import under
from gating.tuning.truth import checked, part_of, top_of
from gating.tuning.truth_likelihood import TruthLikelihood

_CARE = 5
"""The last climb goes on for gains this many times smaller than a candidate's does."""
_SLACK = 1.1
"""The fit's own error in the level of S, which the held-out rows must not be blamed for."""


def refitted(
    model: Model, move: Move, logs: Logs, alpha: float, margin_for: Callable[[Model], float] | None
) -> tuple[Model, dict[str, Parameter], float]:
    """The model, its parameters and its log-likelihood. The intervals come from the scatter of the rows' scores."""
    space = space_for(model, move, logs)
    objective = logs.objective(likelihood := logs.likelihood(space))
    theta = ascend(objective, space.origin, STEPS, _CARE)
    if isinstance(likelihood, TruthLikelihood) and len(modes_of(model.motion)) == 1:
        # A gate makes this likelihood jagged, so a climb stops early. `tune` searches more widely.
        with suppress(GatingError):
            theta = max(theta, top_of(likelihood)[1].theta, key=objective)
    terms = objective.terms(theta).copy()
    G = scores(objective, theta, terms)
    cov = np.linalg.inv(G @ G.T + 1e-6 * np.eye(len(theta))) * logs.lasting(terms)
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


def candidates(search: Search) -> tuple[Candidate, ...]:
    """All on the same rows."""
    common = np.all([trial.terms != 0 for _, trial in search.tried], axis=0)
    latest = dict(search.tried) | {parts: trial for parts, trial in search.tried if trial is search.best}
    return tuple(
        Candidate(
            " + ".join(parts) or "Q and R tuned",
            trial.parameters,
            float(trial.terms[common].mean()),
            tuple(float(np.mean(trial.regions[common] <= own)) for own in REGIONS),
            trial is search.best,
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
) -> tuple[Verdict, str, list[str]]:
    """The verdict on the held-out rows, their coverage in words, and what the model still gets wrong there."""
    verdict = judged(runs, tails, logs, alpha * MODEL_SHARE, _SLACK)
    log = verdict._log._at_scatter()
    regions = chdtr(log.dof[log.dof > 0], log.nis[log.dof > 0])
    shares = [f"{np.mean(regions <= own) if len(regions) else math.nan:.0%}" for own in REGIONS]
    said = (
        f"Of {counted(len(regions), 'row')} that took no part in the fit or the choice, {shares[0]}, {shares[1]} and "
        f"{shares[2]} of the measurements lie inside their 50, 95 and 99% regions. "
        f"The verdict on them is: {verdict.status}."
    )
    if verdict.accuracy is not None:
        said = " ".join([said, *str(verdict.accuracy).split()])
    named = len(verdict.sensors) > 1
    wrong = [
        f"{f'{own.sensor}: ' * (named and own.sensor is not None)}{own.evidence}" for own in verdict.findings
    ]
    return verdict, said, [f"Still wrong on the held-out rows. {own}" for own in wrong[:3]]
