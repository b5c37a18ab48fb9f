"""Fisher's scoring, for a filter whose every run is dear.

One run gives each row's residual ν and covariance S, and one more for each parameter gives their slopes. From those
come the score, and the information Σ ν̇ᵀS⁻¹ν̇ + ½ tr(S⁻¹ṠS⁻¹Ṡ). In units of S the slopes change slowly, so they serve
again for as long as that gains more for each run than fresh ones did.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.optimize import lsq_linear

from gating._base.arguments import Bools, Floats
from gating.fitting.objectives.outcomes import Outcome
from gating.fitting.shipped.runner import Runner
from gating.fitting.shipped.settings import Settings

NEGLIGIBLE = 2.0  # in log-likelihood
_OPEN = 0.5
"""A parameter is left open if its step has a larger standard error. For a linear one, it is a share of its range."""
_ENOUGH = 0.5
"""A step that promises less log-likelihood than this ends the search."""
_REUSED = 6  # the most steps on one set of slopes
_UNDERSTATED, _FURTHEST = 1.4, 3.0
"""A step that gains this many times its promise is lengthened, by at most this factor."""
_SHORTER = 1.0, 0.3, 0.08
_WHOLLY = 0.95  # the share of a change of S that the parameters must be able to make
_CLEARLY = 0.1  # a correlation
_BATCHES, _ROUNDS = 20, 30


@dataclass(frozen=True, eq=False)
class Slopes:
    """By block: of the whitened residuals (p, rows, m), and of S (p, rows, m, m)."""

    at: Outcome
    blocks: Mapping[tuple[int, str], tuple[Floats, Floats]]

    def raises_gain(self) -> Bools:
        """The parameters that act as process noise: more of a residual is corrected, so the next is less like it."""
        pull = size = np.zeros(len(self.at.values))
        for key, (b, _) in self.blocks.items():
            w = self.at.blocks[key].white
            pull = pull + np.einsum("pni,ni->p", b[:, 1:], w[:-1])
            size = size + np.sqrt((b**2).sum(axis=(1, 2)) * (w**2).sum())
        return np.asarray(pull < -_CLEARLY * size)

    def powers(self, among: Bools) -> Floats | None:
        """The power of c on each of these parameters that multiplies S by c and keeps the gains, if there are such.

        It is ½ for a deviation, 1 for a variance, and 0 for what is no noise.
        """
        information, powers = self.quadratic(self.at)[1][np.ix_(among, among)], np.zeros(len(among))
        growth = sum(np.einsum("pnii->p", A) for _, A in self.blocks.values()) * np.ones(len(among)) / 2
        powers[among] = np.linalg.lstsq(information, growth[among])[0]
        whole = sum(own.dof.sum() for own in self.at.blocks.values()) / 2
        return np.round(2 * powers.clip(0)) / 2 if powers @ growth > _WHOLLY * whole else None

    def quadratic(self, run: Outcome) -> tuple[Floats, Floats]:
        """The rows' scores, as (p, rows), and the information, at this run or one near it."""
        size = len(run.values)
        scores, information = [np.zeros((size, 0))], np.zeros((size, size))
        for key in (key for key in self.blocks if key in run.blocks):
            (then, now), block = self.at.blocks[key].shared_with(run.blocks[key]), run.blocks[key]
            kept = run.counted(block)[now]
            w, (b, A) = block.white[now][kept], (own[:, then][:, kept] for own in self.blocks[key])
            excess = w[:, :, None] * w[:, None] - np.eye(w.shape[1])
            scores.append(np.einsum("pnij,nij->pn", A, excess) / 2 - np.einsum("pni,ni->pn", b, w))
            b, A = b.reshape(size, -1), A.reshape(size, -1)
            information += b @ b.T + A @ A.T / 2
        return np.hstack(scores), information


def _inverse(information: Floats) -> Floats:
    scale = np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), 1e-300))
    unit = information / scale / scale[:, None] + 1e-10 * np.eye(len(scale))
    return np.asarray(np.linalg.inv(unit) / np.maximum(scale, 1e-100) / np.maximum(scale, 1e-100)[:, None])


def errors_of(scores: Floats, information: Floats) -> Floats:
    """The standard errors of a step, widened by a sandwich of batches."""
    inverse = _inverse(information)
    sums = np.array([own.sum(axis=1) for own in np.array_split(scores, _BATCHES, axis=1)]).T
    pulls = inverse @ (sums - sums.mean(axis=1, keepdims=True))
    widening = np.clip(
        (pulls**2).sum(axis=1) / inverse.diagonal(), 1.0, max(scores.shape[1] / _BATCHES, _BATCHES)
    )
    return np.asarray(np.sqrt(inverse.diagonal() * widening))


def best_step(scores: Floats, information: Floats, room: tuple[Floats, Floats]) -> tuple[Floats, float]:
    """The top of the quadratic within these bounds, and the gain that it promises."""
    step, score, (low, high) = np.zeros(len(information)), scores.sum(axis=1), room
    if len(free := np.flatnonzero((information.diagonal() > 0) & (low < high))):
        scale = np.sqrt(information.diagonal()[free])
        L = np.linalg.cholesky(
            information[np.ix_(free, free)] / scale / scale[:, None] + 1e-8 * np.eye(len(free))
        )
        target = np.linalg.solve(L, score[free] / scale)
        step[free] = lsq_linear(L.T, target, (low[free] * scale, high[free] * scale), method="bvls").x / scale
    return step, float(score @ step - step @ information @ step / 2)


@dataclass(frozen=True, eq=False)
class Climb:
    """Where a search stands."""

    best: Outcome
    slopes: Slopes | None = None
    idle: frozenset[int] = field(default_factory=frozenset)
    """The parameters that changed nothing."""
    converged: bool = False

    @cached_property
    def errors(self) -> Floats:
        """The standard errors of a step."""
        unknown = np.full(len(self.best.values), np.inf)
        return unknown if self.slopes is None else errors_of(*self.slopes.quadratic(self.best))

    def is_open(self, settings: Settings) -> Bools:
        return np.asarray(self.errors > _OPEN * np.where(settings.positive, 1.0, settings.span))


def _measured(climb: Climb, settings: Settings, runner: Runner) -> Climb | None:
    """With fresh slopes. None if there are too few runs left for them."""
    best, live = climb.best, [i for i in range(len(settings.names)) if i not in climb.idle]
    if not runner.can_run(len(live)):
        return None
    found = dict(zip(live, runner.each([settings.nudged(best.values, i) for i in live]), strict=True))
    faint = [i for i, own in found.items() if own is not None and best.is_same(own)]
    if retried := bool(faint) and runner.can_run(len(faint)):
        found |= zip(
            faint, runner.each([settings.nudged(best.values, i, far=True) for i in faint]), strict=True
        )
    idle = climb.idle | {i for i in faint if retried and (own := found[i]) is not None and best.is_same(own)}
    runs = [found.get(i) or best for i in range(len(settings.names))]
    each = [best.slopes(own, settings.step(best.values, own.values)[i] or 1.0) for i, own in enumerate(runs)]
    blocks = {
        key: (np.array([own[key][0] for own in each]), np.array([own[key][1] for own in each]))
        for key in best.blocks
    }
    return Climb(best, Slopes(best, blocks), idle)


def _along(
    start: Outcome,
    step: Floats,
    shares: tuple[float, ...],
    settings: Settings,
    runner: Runner,
    beat: Outcome | None = None,
) -> tuple[Outcome, float]:
    """The first of these shares of the way that beats the start, or ``beat``, and by how much.

    A positive parameter's share is of its logarithm.
    """
    best = beat or start
    factors = np.where(settings.positive, 1 + 2 * step, 1.0)
    for share in shares:
        if not runner.can_run(1):
            break
        (new,) = runner.each(
            [
                settings.moved(
                    start.values, np.where(settings.positive, (factors**share - 1) / 2, share * step)
                )
            ]
        )
        if new is not None and (gain := best.gain_of(new)) > 0:
            runner.announce(new)
            return new, gain
    return best, 0.0


def climbed(climb: Climb, settings: Settings, runner: Runner) -> Climb:
    for _ in range(_ROUNDS):
        if climb.slopes is None or climb.slopes.at is not climb.best:
            if (fresh := _measured(climb, settings, runner)) is None:
                break
            climb = fresh
        assert climb.slopes is not None
        best, gains = climb.best, list[float]()
        for reuse in range(_REUSED):
            scores, information = climb.slopes.quadratic(best)
            step, promise = best_step(scores, information, settings.room(best.values))
            if promise < _ENOUGH / 5:
                break
            new, gain = _along(
                best, step, _SHORTER[: 1 if reuse or promise < _ENOUGH else None], settings, runner
            )
            if gain > max(
                _UNDERSTATED * promise, _ENOUGH
            ):  # the top lies further on, by the parabola through these
                further = min(1 / max(2 - gain / promise, 1e-9), _FURTHEST)
                new, more = _along(best, step, (further,), settings, runner, beat=new)
                gain += more
            best, gains = new, [*gains, gain]
            if gain <= max(gains[0] / (len(step) + 1), _ENOUGH):  # fresh slopes gain more for each run
                break
        climb = replace(climb, best=best)
        if runner.is_spent:
            break
        if sum(gains) < NEGLIGIBLE:
            return replace(climb, converged=True)
    return replace(climb, converged=False)
