"""With truth: the state's errors, and a test of the normalised estimation error squared.

One run's NEES values are correlated, so its average has far fewer degrees of freedom than rows. Runs are independent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gating._base import chi2, covariance, time
from gating._base.arguments import Bools, Floats, frozen
from gating._base.printing import number, percent, span
from gating.diagnostics.effective import degrees_of_freedom, of_mean
from gating.diagnostics.finding import Basis, Finding, Rank
from gating.diagnostics.matching import POSITION, Match, matched
from gating.diagnostics.projection import reweighed
from gating.diagnostics.verdict import Accuracy, NeesSummary, Verdict
from gating.errors import GatingError
from gating.estimates import Estimates
from gating.reference import Errors, Reference, errors_against

_RUNS_FOR_SPREAD = 10  # from so many runs, the interval rests on their spread and not on χ²
_ATTITUDE = ("attitude x", "attitude y", "attitude z")
_POWER = 0.9  # the chance of finding an error that is called detectable


@dataclass(frozen=True, eq=False)
class Compared:
    """One run against its truth."""

    run: Any
    truth: Any
    errors: Errors
    white: Floats
    """The errors in units of their covariance, of the rows that have one."""
    plain: Floats
    """The errors for RMSE. After an alignment, they are those of plain least squares."""
    claimed: bool = True
    """Whether there are covariances. If not, the identity stands in."""
    taken: int = 0
    """The parameters of an alignment."""
    attitude: Compared | None = None

    @property
    def match(self) -> Match:
        return getattr(self.truth, "_match", None) or Match()

    @property
    def nees(self) -> Floats:
        """By row. NaN where the truth is incomplete or the state is not determined yet."""
        values = np.full(len(self.errors.error), np.nan)
        values[self.errors.known] = (self.white**2).sum(axis=1)
        return values

    @property
    def lifetimes(self) -> float:
        """How many times the model's slowest wander renews itself, and at least 1."""
        wanders: list[Any] = getattr(getattr(self.run, "model", None), "_wanders", list)()
        if not wanders:
            return math.inf
        t = self.run.t[self.errors.known]
        return max(float(time.elapsed(t.max(), t.min()) / max(own.tau for own in wanders)), 1.0)


def _attitude_errors(run: Estimates, truth: Reference, known: Bools) -> Errors:
    """Rotation vectors in the body frame."""
    error = (truth._attitude_at(run.t).inv() * run.attitude).as_rotvec()
    error[~known] = np.nan
    cov = np.broadcast_to(np.eye(3), (len(error), 3, 3)) if run.attitude_cov is None else run.attitude_cov
    return Errors(error, cov, _ATTITUDE)


def _compared(run: Any, truth: Any) -> Compared:
    foreign = isinstance(run, Estimates)
    timed = foreign or (hasattr(run, "t") and hasattr(run, "model"))
    if not foreign and (np.ndim(getattr(run, "P", 0)) != 3 or (isinstance(truth, Reference) and not timed)):
        raise GatingError(
            "truth needs Estimates, or runs that have states and covariances for every row, as estimate() gives, "
            f"not a bare innovation log or a live filter. Got {type(run).__name__}."
        )
    if isinstance(truth, Reference):
        truth = matched(run, truth._of(run.states) if foreign else truth)
    P = np.broadcast_to(np.eye(n := run.x.shape[1]), (len(run.x), n, n)) if run.P is None else run.P
    model = run if foreign else getattr(run, "model", None)
    blocks, claims = (
        [errors_against(truth, getattr(run, "t", np.empty(0)), run.x, P, model)],
        [run.P is not None],
    )
    if not (known := blocks[0].known).any():
        raise GatingError("A run has no row with both a complete truth and a determined state.")
    if foreign and run.attitude is not None and getattr(truth, "attitude", None) is not None:
        blocks.append(_attitude_errors(run, truth, known))
        claims.append(run.attitude_cov is not None)
    judged = [(own, 0) for own in blocks]
    if claims[0] and (found := getattr(truth, "_match", None)) and found.alignment:
        judged[: sum(claims)] = reweighed(found.alignment.kinds, run.t, truth, blocks[: sum(claims)])
    first, *rest = (
        Compared(
            run,
            truth,
            own,
            (covariance.whiten_rows(own.error, own.cov, "P") if claimed else own.error)[known],
            plain.error,
            claimed,
            taken,
        )
        for (own, taken), plain, claimed in zip(judged, blocks, claims, strict=True)
    )
    return replace(first, attitude=rest[0]) if rest else first


def compared(subject: Any, truth: Any) -> list[Compared]:
    """A run or a list of runs, each against its own truth. One `Reference` may serve them all."""
    runs = subject if isinstance(subject, list | tuple) else [subject]
    truths = [truth] * len(runs) if isinstance(truth, Reference) or runs is not subject else truth
    if not hasattr(truths, "__len__") or len(truths) != len(runs):
        given = f"has {len(truths)}" if hasattr(truths, "__len__") else f"is a {type(truths).__name__}"
        raise GatingError(
            f"truth must hold one array or Reference for each of the {len(runs)} runs, but {given}."
        )
    found = [_compared(run, own) for run, own in zip(runs, truths, strict=True)]
    if len({own.errors.states for own in found}) > 1:
        raise GatingError("The truth must cover the same states, in the same order, in every run.")
    return found


def position_of(states: Sequence[str]) -> list[int]:
    """Which of the states are a position."""
    return [i for i, name in enumerate(states) if name in POSITION]


def _interval(scales: Floats, dofs: tuple[float, float], alpha: float) -> tuple[float, float]:
    """For the true P over the filter's, from each run's estimate of it. ``dofs`` has ν for either end."""
    count, scale = len(scales), float(scales.mean())
    if count < _RUNS_FOR_SPREAD or scale == 0:
        low, high = scale * np.array(dofs) / chi2.isf([alpha / 2, 1 - alpha / 2], np.array(dofs))
        return float(low), float(high)
    half = float(stdtrit(count - 1, 1 - alpha / 2) * scales.std(ddof=1) / scale) / math.sqrt(count)
    return scale * math.exp(-half), scale * math.exp(half)


def judge_states(
    runs: list[Compared], budget: float, alpha: float, tolerance: float
) -> tuple[NeesSummary, Accuracy, Finding | None]:
    """``budget`` is the test's false-alarm rate, and ``alpha`` that of the intervals which are shown."""
    series, states = [own.nees for own in runs], runs[0].errors.states
    n, steps = len(states), min(map(len, series))
    means = np.array([np.nanmean(values) for values in series])
    low, high = chi2.isf([1 - alpha / 2, alpha / 2], len(runs) * n) / len(runs)
    by_step = frozen(np.mean([values[:steps] for values in series], axis=0))
    summary = NeesSummary(len(runs), float(means.mean()), n, by_step, (float(low), float(high)))

    each = [degrees_of_freedom(own.white, least=n) for own in runs]
    dof = of_mean(each)
    means = means * [1 + own.taken / nu for own, nu in zip(runs, each, strict=True)]  # what an alignment took
    # A wander that happened to stay small leaves no sign of being slow, so the model must say that it is.
    dofs = dof, of_mean([min(nu, n * own.lifetimes) for nu, own in zip(each, runs, strict=True)])
    squares = np.concatenate([own.plain[own.errors.known] for own in runs]) ** 2
    nees = np.concatenate([values[~np.isnan(values)] for values in series])
    scale, interval = float(means.mean()) / n, _interval(means / n, dofs, alpha)
    accuracy = Accuracy(
        states=states,
        count=len(nees),
        effective=dof / n,
        rmse=math.sqrt(squares[:, position_of(states) or slice(None)].sum(axis=1).mean()),
        rmse_by_state=dict(zip(states, np.sqrt(squares.mean(axis=0)).tolist(), strict=True)),
        coverage=float(np.mean(nees <= chi2.isf(0.05, n))),
        factor=scale,
        interval=interval,
        detectable=tolerance * float(chi2.isf(budget / 2, dof) / chi2.isf(_POWER, dof)),
        _runs=tuple(runs),
    )
    if not all(own.claimed for own in runs):
        unknown: dict[str, Any] = dict.fromkeys(("coverage", "factor", "detectable"), math.nan)
        return summary, replace(accuracy, interval=(math.nan, math.nan), **unknown), None
    low, high = _interval(means / n, dofs, budget)
    if low <= tolerance and high >= 1 / tolerance:
        return summary, accuracy, None
    advice = "Fit Q and R to the truth with tune(truth=), or gating tune --reference."
    finding = Finding(
        cause="overconfident" if scale > 1 else "underconfident",
        sensor=None,
        factor=scale,
        size=scale,
        interval=interval,
        evidence=f"Against the truth, the state's errors have {number(scale)} times the variance that P claims "
        f"({span(interval)}). The 95% ellipse holds the truth in "
        f"{percent(accuracy.coverage)} of rows.",
        advice=advice,
        _rank=Rank.TRUTH if scale > 1 else Rank.CAUTION,
        _harm=math.log(scale) if scale > 1 else -scale,
        _basis=Basis.TRUTH,
    )
    return summary, accuracy, finding


def with_matches(verdict: Verdict, runs: list[Compared]) -> Verdict:
    """With the first run's alignment, and the notes on each reference."""
    notes = dict.fromkeys((*verdict.notes, *(note for own in runs for note in own.match.notes)))
    return replace(verdict, alignment=runs[0].match.alignment, notes=tuple(notes))


def mismatches(runs: list[Compared]) -> list[Finding]:
    return [own.match.mismatch for own in runs if own.match.mismatch][:1]
