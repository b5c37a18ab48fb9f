"""`tune`: the Q and R under which a log is likeliest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gating._progress import Advance, showing
from gating._validation import Bools, Floats, fraction, instance
from gating.consistency import Verdict, check
from gating.filtering.problem import Problem
from gating.gate import Gate, as_gate
from gating.models.model import Model
from gating.tuning import runs
from gating.tuning.fit import Fit
from gating.tuning.likelihood import Likelihood
from gating.tuning.noise import Noise
from gating.tuning.parameters import describe
from gating.tuning.robust import solve
from gating.tuning.surface import RANGE
from gating.tuning.uncertainty import Uncertainty

_JUMP = 4
MODEL_SHARE = 0.2
"""The part of alpha at which the fitted filter is checked, so that its model is seldom blamed by chance."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A fit, with what `diagnose` needs to test the start against it."""

    fit: Fit
    noise: Noise
    doubt: Uncertainty
    exact: Bools


def _fell_without_limit(likelihood: Likelihood, theta: Floats) -> Bools:
    """The variances that stopped only at their bound, or at the rounding error of the measurements."""
    noise = likelihood.noise
    own, (_, _, std) = theta[: len(noise.names)], likelihood.scores(theta)
    rounding = (std < 1e-13 * np.fmax.reduce(abs(likelihood.z), axis=0)).any(axis=1).mean() > 0.25
    return np.asarray(noise.is_variance & ((own < 1 - RANGE) | (rounding & (own < -10))))


def model_warning(after: Verdict, noise: Noise) -> list[str]:
    """Whether Q and R were not the whole trouble."""
    if after.status != "inconsistent":
        return []
    first = after.findings[0]
    where = f"{first.sensor}: " if len(after.sensors) > 1 else ""
    fault = "the model is at fault"
    if any(f.component is not None and f.factor is not None for f in after.findings):
        fault += ', or the shape of R or Q: try "diagonal"'
    elif len(noise.blocks) <= len(noise.start.sensors):
        fault += ", or the noise that was fixed"
    elif first.cause == "outliers":
        fault += ": its noise is Gaussian, and the data's has heavier tails"
    return [f"The best Q and R still leave the filter inconsistent, so {fault}. {where}{first.evidence}"]


def gather(
    noise: Noise,
    problems: list[Problem],
    robust: bool,
    holdout: float,
    alpha: float,
    advance: Advance,
    tolerance: float = 1.0,
) -> Evidence:
    """Fit, and check the result."""
    first = [runs.filtered(problem, noise.start) for problem in problems]
    tails = [runs.tail(problem, holdout) for problem in problems]
    seen = [runs.without(problem, rows) for problem, rows in zip(problems, tails, strict=True)]
    likelihood = Likelihood(seen, noise, advance)
    solution = solve(likelihood, robust)
    outliers = [solution.outliers[part] for part in likelihood.parts]
    exact = _fell_without_limit(likelihood, solution.peak.theta)

    def judged(theta: Floats) -> Verdict:
        model = noise.model(theta)
        logs = [
            runs.filtered(runs.without(p, rows), model)[0] for p, rows in zip(seen, outliers, strict=True)
        ]
        return check(logs, alpha=alpha * MODEL_SHARE, tolerance=tolerance)

    top = solution.peak.theta.copy()
    top[np.flatnonzero(exact)] = 0.0
    after = judged(top)
    doubt = Uncertainty.at(solution.surface, solution.peak, noise.is_variance, after.status == "inconsistent")
    theta, parameters, warnings = describe(noise, doubt, exact, alpha)
    after = after if np.array_equal(theta, top) else judged(theta)
    model, held_out = noise.model(theta), None
    if holdout:
        wild = np.zeros(len(solution.outliers), bool)
        if len(theta) > len(noise.names):  # a mixture, which judges the unseen rows as it did the others
            wild = Likelihood(problems, noise, advance).outlier_chances(theta) > 0.5
        logs = [
            runs.filtered(runs.without(problem, (wild | solution.outliers)[part]), model)[0]._take(rows)
            for problem, part, rows in zip(problems, likelihood.parts, tails, strict=True)
        ]
        held_out = check(logs, alpha=alpha * MODEL_SHARE, tolerance=_slack(doubt, noise))
        if held_out.findings and held_out.findings[0].cause != "outliers":
            warnings.append(
                f"The fit does not carry over to the held-out rows. {held_out.findings[0].evidence}"
            )
    if any(np.convolve(rows, np.ones(_JUMP), "same").max() == _JUMP for rows in outliers):
        warnings.append(
            f"{_JUMP} or more outliers come in a row. If that is a real jump or manoeuvre, a gate will lock the "
            "filter out there, and the fit is distorted: tune the parts before and after it as separate runs."
        )
    notes = dict.fromkeys(note for _, own in first for note in own)
    fit = Fit(
        model,
        parameters,
        solution.peak.height,
        (*notes, *warnings, *([] if exact.any() else model_warning(after, noise))),
        runs.named(problems, outliers),
        check([log for log, _ in first], alpha=alpha),
        after,
        held_out,
        alpha,
        (solution.surface, solution.peak),
    )
    return Evidence(fit, noise, doubt, exact)


def _slack(doubt: Uncertainty, noise: Noise) -> float:
    """The fit's own error in the level of S, which the held-out rows must not be blamed for."""
    errors = np.sqrt(doubt.cov.diagonal() / doubt.widening)[: len(noise.names)]
    return float(np.exp(min(errors.min(), 0.5)))


def tune(
    model: Model,
    z: Any,
    *,
    t: Any = None,
    u: Any = None,
    prior: Any = None,
    t0: Any = None,
    gate: Gate | float | None = None,
    Q: str = "scale",
    R: str | Mapping[str, str] = "scale",
    robust: bool = True,
    holdout: float | None = None,
    alpha: float = 0.05,
    progress: bool = False,
) -> Fit:
    """Fit Q and R to measurements by maximum likelihood.

    Parameters
    ----------
    model, z, t, u, prior, t0
        As for `estimate`. The model's noise is only a start. If ``z`` is a list of logs they are
        pooled, and each other argument is a list too, or one for all.
    gate : Gate or float, optional
        Used for the verdicts. The fit itself sees every measurement.
    Q, R : {"fixed", "scale", "diagonal", "full"}
        What is free: nothing, one factor, each variance, or the correlations too. A variance that
        starts at 0 stays there. ``R`` may be a dict by sensor; those left out are scaled.
    robust : bool
        Whether to allow for outliers.
    holdout : float, optional
        Keep this last share of each log out of the fit, and check the result on it.
    alpha : float
        Intervals have confidence 1 − alpha.
    progress : bool
        Show progress on stderr, if the work is long.

    Returns
    -------
    Fit
    """
    instance(model, "model", Model)
    noise, alpha = Noise(model, Q, R), fraction(alpha, "alpha")
    share = 0.0 if holdout is None else fraction(holdout, "holdout")
    problems = runs.problems_of(model, z, t, u, prior, t0, as_gate(gate))
    with showing(progress, "passes over the log") as advance:
        return gather(noise, problems, robust, share, alpha, advance).fit
