"""Judge extensions by cross-validation."""

from __future__ import annotations

import itertools
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from gating._base.progress import Advance
from gating.errors import GatingError
from gating.fitting import budget
from gating.fitting.extensions import EXTENSIONS, SENSOR_ERRORS
from gating.fitting.extensions.modes import MODES, SPLITS, TURNING
from gating.fitting.extensions.outliers import HeavyTails
from gating.fitting.improving.fitting import Trial, attempted, space_for, tried
from gating.fitting.improving.scoring import LONG, Logs
from gating.fitting.search import Move
from gating.models.model import Model

_CLEARLY = 4.0, 0.01
"""The gain in log-likelihood that a part must bring, in all and for each row. If the simpler model is right, the
chance of a gain of c on unseen rows is under exp(−c). The second keeps trifles out of long logs."""
_STRETCHES, _STEADILY = 8, 2.365
"""True errors last, and a part may only suit one stretch of the log. So with a reference, or if it shifts a sensor's
readings, its gain must also be this many standard errors, over that many stretches:
the 97.5% point of Student's t with 7 degrees of freedom."""
_LEADERS, _FINALISTS = 4, 2
"""How many of the last round's candidates are tried again first, and how many of a heat go on."""
_HOPE, _NEEDED = 0.1, 10.0
"""Leads after a heat: of a part that may yet earn its place, and of one that is kept."""
_LOSSES = 2
"""A shift that has made the predictions worse in so many rounds is dropped."""
_MIMICS = [(own.name, other) for own in SENSOR_ERRORS.values() for other in own.mimics]
_SLOW_PASS, _SLOW_ROUND = 0.004, 5.0
"""Seconds. Where threads cannot serve, a slower pass or round of candidates repays a process on each core."""
_RICH = 4
"""Parameters. Candidates that add to a model with so many are slow to fit, so they are raced."""


def _without(parts: tuple[str, ...], name: str) -> tuple[str, ...]:
    if name != TURNING:
        return tuple(own for own in parts if own != name)
    splits = iter(SPLITS)
    counted = [(own, next(splits) if own in MODES else own) for own in parts if own != "coordinated turn"]
    return tuple(split if own == TURNING else own for own, split in counted)


def _shifts(move: Move) -> bool:
    """Whether it moves a sensor's readings, and does not only widen their noise."""
    return bool(move.error) and SENSOR_ERRORS[move.error].needs_another


class HeldOut:
    """``first`` is the given model with Q and R tuned, and ``tried`` has every candidate."""

    def __init__(self, given: Model, logs: Logs, advance: Advance) -> None:
        self.given, self.logs, self._advance, self._short = given, logs, advance, logs.rows <= LONG
        self._shares_rows = self._short and logs.references is None
        had = ((SENSOR_ERRORS[kind], name) for name in logs.paces for kind in given.sensors[name]._errors())
        move = Move(
            "",
            (given,),
            (*(own.item(name) for own, name in had if own.noise), *logs.constraints.freedom.free),
        )
        self.first = tried(move, logs, self._short, far=True)
        if not np.isfinite(self.first.terms).all():
            raise GatingError(
                "No Q and R let this model filter these rows. Run estimate to see where it fails."
            )
        self.tried, self.untold = [self.first], set[tuple[str, str]]()
        self._promise, self._losses = dict[str, float](), Counter[str]()
        space = space_for(self.first.model, move, logs)
        objective, start = logs.objective(logs.likelihood(space)), time.process_time()
        objective(space.origin)
        self._jobs = -1 if self.logs.is_native or time.process_time() - start > _SLOW_PASS else 1

    def fit(self, moves: Sequence[Move], heat: bool = False, seconds: float | None = None) -> list[Trial]:
        found, start = [], time.process_time()
        deadline = time.time() + (budget.seconds_left() if seconds is None else seconds)
        native, job = (
            self.logs.is_native,
            partial(attempted, logs=self.logs, both=self._short, heat=heat, deadline=deadline),
        )
        # A thread shares the budget, and so sees a Ctrl-C. A process gets that itself.
        jobs = [delayed(copy_context().run)(job, own) if native else delayed(job)(own) for own in moves]
        pool = Parallel(
            self._jobs if moves[1:] else 1,
            "threading" if native else None,
            batch_size=1,
            return_as="generator",
            max_nbytes=None,
        )
        try:
            for trial in pool(jobs):
                self._advance()
                found += [trial] if trial else []
        except KeyboardInterrupt:  # from a worker
            if budget.seconds_left():
                budget.interrupt()
        if time.process_time() - start > _SLOW_ROUND:
            self._jobs = -1
        return found

    def lead(self, trial: Trial, other: Trial) -> float:
        """How much better one predicts than the other, on the rows that both score. 1 is clearly better."""
        both = (trial.terms != 0) & (other.terms != 0)
        gains = (trial.terms - other.terms)[both]
        # A fit that has seen all rows keeps some memory of them, which each further parameter must pay for.
        more = max(trial.parameters - other.parameters, 0) * self._shares_rows
        needed = max(_CLEARLY[0] * self.logs.lasting(trial.terms) + more, _CLEARLY[1] * len(gains))
        if self.logs.references is not None or _shifts(trial.move):
            by_stretch = [own.sum() for own in np.array_split(gains, _STRETCHES)]
            needed = max(needed, _STEADILY * np.std(by_stretch, ddof=1) * np.sqrt(_STRETCHES))
        return float(gains.sum() / needed)

    def _listed(self, found: list[Trial], best: Trial) -> list[Trial]:
        self.tried += (trials := [replace(own, parts=(*best.parts, own.move.name)) for own in found])
        return trials

    def _heat(self, moves: Sequence[Move], best: Trial) -> list[Trial]:
        """Brief fits, whose rows are taken to flatter them as they did the model that they start from."""
        return [
            replace(own, terms=own.terms - best.optimism * (own.terms != 0))
            for own in self.fit(moves, heat=True)
        ]

    def _raced(self, moves: Sequence[Move], best: Trial, heat: bool) -> list[Trial]:
        """The most promising first."""
        found = self._heat(moves, best) if heat else self.fit(moves)
        self._promise |= {own.name: -math.inf for own in moves}
        self._promise |= {own.move.name: self.lead(own, best) for own in found}
        self._losses.update(own.name for own in moves if self._promise[own.name] < 0)
        return sorted(found, key=lambda own: -self._promise[own.move.name])

    def _finals(self, heat: list[Trial]) -> list[Trial]:
        """The leaders, fitted in full. Beside them come the errors that may mimic them."""
        leads = [self._promise[own.move.name] for own in heat]
        pairs = zip(heat[:_FINALISTS], leads, strict=False)
        chosen = [own for own, lead in pairs if lead > max(_HOPE, leads[0] / 2)]
        kinds = {own.move.error for own in chosen}
        for pair in _MIMICS:
            rivals = (own for own in heat if own.move.error in pair and own.move.error not in kinds)
            chosen += [*itertools.islice(rivals, int(not kinds.isdisjoint(pair)))]
        moves = [replace(own.move, starts=(own.model,)) for own in dict.fromkeys(chosen)]
        return self.fit(moves)

    def _rounds(self, best: Trial) -> Iterator[list[Trial]]:
        """The last round's leaders and any new ones, and then the rest.

        On a short log outliers come first, since a few of them can buy a mode.
        """
        only = self.logs.constraints.only
        moves = [
            move
            for own in EXTENSIONS
            if only is None or own.name in only
            for move in own.richer(best.model, best.move.free, self.logs.scope)
        ]
        moves = [own for own in moves if self._losses[own.name] < _LOSSES or not _shifts(own)]
        first = [
            own
            for own in moves
            if self._short and own.error == HeavyTails.name and self._promise.get(own.name, 1) >= 1
        ]
        moves = [own for own in moves if own not in first]
        if self._short and best.parameters < _RICH:
            yield from (self._listed(self._raced(group, best, heat=False), best) for group in (first, moves))
            return
        known = sorted(
            (own for own in moves if own.name in self._promise), key=lambda own: -self._promise[own.name]
        )
        rest = [own for k, own in enumerate(known) if k >= _LEADERS or self._promise[own.name] < 1]
        for group in (first, [own for own in moves if own not in rest], rest):
            heat = self._listed(self._raced(group, best, heat=True), best)
            yield self._listed(self._finals(heat), best)

    def _told_apart(self, better: list[Trial]) -> list[Trial]:
        """Without two kinds of error that mimic each other, if the best of each predict alike."""
        for pair in _MIMICS:
            tops = [
                max(
                    (own for own in better if own.move.error == name),
                    key=lambda own: self.lead(own, self.first),
                    default=None,
                )
                for name in pair
            ]
            if tops[0] and tops[1] and abs(self.lead(tops[0], tops[1])) <= 1:
                self.untold.add(pair)
        return [own for own in better if not any(own.move.error in pair for pair in self.untold)]

    def richer(self, best: Trial) -> Trial | None:
        """Of those that are clearly better, and about as good as the best of them, the one with fewest parameters."""
        for trials in self._rounds(best):
            if better := self._told_apart([own for own in trials if self.lead(own, best) > 1]):
                top = max(better, key=lambda own: self.lead(own, best))
                as_good = [own for own in better if self.lead(top, own) <= 1]
                chosen = min(as_good, key=lambda own: (own.parameters, self.lead(top, own)))
                # Moves that start from this one add something else.
                return replace(chosen, move=replace(chosen.move, error=""))
        return None

    def poorer(self, best: Trial) -> Trial | None:
        if not best.parts:
            return None
        # The last part too, whose gain may have come from a further climb of the others.
        moves = [
            move
            for own in EXTENSIONS
            for move in own.poorer(best.model, best.move, self.given, self.logs.scope)
        ]
        heat = self._heat(moves, best)
        found = self.fit(
            [replace(own.move, starts=(own.model,)) for own in heat if self.lead(best, own) < _NEEDED]
        )
        self.tried += (trials := [replace(own, parts=_without(best.parts, own.move.name)) for own in found])
        as_good = [own for own in trials if self.lead(best, own) <= 1]
        return min(as_good, key=lambda own: self.lead(best, own), default=None)
