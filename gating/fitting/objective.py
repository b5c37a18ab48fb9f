"""A log-likelihood over a vector θ, as one term for each row. It knows nothing of what θ stands for."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gating._base.arguments import Bools, Floats, Ints

_STEPS = 16


class Rows(NamedTuple):
    """Each row's log-likelihood, NIS and degrees of freedom. All are 0 where it is not scored.

    ν and S have no columns unless they were asked for.
    """

    terms: Floats
    nis: Floats
    dof: Ints
    residual: Floats
    S: Floats


class SpentError(Exception):
    """A search has used up its passes."""


@dataclass(frozen=True, eq=False)
class Objective:
    terms: Callable[[Floats], Floats]
    """Each row's log-likelihood, in an array that the next call may overwrite."""
    rows: int
    bounds: Floats
    """The least and the greatest value of each parameter, as (p, 2)."""
    directions: Sequence[Floats]
    """Lines along which to look far afield."""
    step: float = 1e-4
    """For differences."""
    threads: int = 1
    """How many passes may run at once."""

    def __call__(self, theta: Floats) -> float:
        total = float(self.terms(theta).sum())
        return total if math.isfinite(total) else -math.inf

    def holding(self, held: Bools, theta: Floats) -> Objective:
        """The same surface with some parameters pinned where they are."""
        free = [direction * ~held for direction in self.directions]
        bounds = np.where(held[:, None], theta[:, None], self.bounds)
        return replace(self, bounds=bounds, directions=[d for d in free if d.any()])

    def around(self, theta: Floats, reach: float) -> Objective:
        """The same surface, no further than this from θ in any parameter."""
        return replace(self, bounds=np.column_stack([self.clipped(theta + side * reach) for side in (-1, 1)]))

    def on(self, rows: Bools) -> Objective:
        """The same surface with only these rows counted."""
        return replace(self, terms=lambda theta: np.where(rows, self.terms(theta), 0.0))

    def shared(self, twin: Callable[[], Objective], threads: int) -> Objective:
        """The same surface for so many threads, each of which works on a twin."""
        idle = [self]

        def terms(theta: Floats) -> Floats:
            try:
                own = idle.pop()
            except IndexError:
                own = twin()
            found = own.terms(theta).copy()
            idle.append(own)
            return found

        return replace(self, terms=terms, threads=threads)

    def remembering(self) -> Objective:
        """The same surface, which repeats no pass for the slopes at one θ, or for a few steps from there."""
        kept = functools.lru_cache(len(self.bounds) + _STEPS)(
            lambda key: self.terms(np.frombuffer(key)).copy()
        )
        return replace(self, terms=lambda theta: kept(theta.tobytes()))

    def rationed(self, passes: int) -> Objective:
        """The same surface, which raises `SpentError` after so many passes over the data."""
        left = iter(range(passes))

        def terms(theta: Floats) -> Floats:
            if next(left, None) is None:
                raise SpentError
            return self.terms(theta)

        return replace(self, terms=terms)

    def scores(self, theta: Floats, terms: Floats, free: Ints) -> Floats:
        """The slope of each row's term along these parameters, as (free, rows). ``terms`` are those at θ."""
        rough, found = self.step > 1e-3, np.empty((len(free), self.rows))

        def measure(own: Floats, i: int) -> None:
            step = self.step if rough else self.step / 10
            nudge = np.eye(len(theta))[i] * (step := -step if theta[i] + step > self.bounds[i, 1] else step)
            with np.errstate(invalid="ignore"):
                own[:] = self.terms(theta + nudge)
                own[:] = (own - self.terms(theta - nudge)) / (2 * step) if rough else (own - terms) / step

        with ThreadPoolExecutor(self.threads) as pool:
            list((pool.map if self.threads > 1 else map)(measure, found, free.tolist()))
        return np.nan_to_num(found, nan=0.0, posinf=0.0, neginf=0.0)

    def clipped(self, theta: Floats) -> Floats:
        return np.asarray(np.clip(theta, *self.bounds.T))


@dataclass(frozen=True, eq=False)
class Optimum:
    theta: Floats
    log_likelihood: float
    converged: bool = True
