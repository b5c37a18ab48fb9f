"""What a user's filter gives, as rows to fit and as verdicts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating.diagnostics.checking import check, log_of
from gating.diagnostics.matching import usable
from gating.diagnostics.nees import compared
from gating.diagnostics.silence import divergence
from gating.diagnostics.verdict import Verdict
from gating.errors import GatingError
from gating.estimates import Estimates
from gating.filtering.batch import Run
from gating.fitting.objectives.outcomes import Block, Outcome, of_errors, of_log
from gating.reference import Reference

_FEWEST_ROWS = 20


def _estimates(given: Any) -> Estimates:
    if isinstance(given, Run):
        known = np.isfinite(given.P).all(axis=(1, 2))
        return Estimates(given.t[known], given.x[known], given.P[known], states=given.model.state_names)
    if not isinstance(given, Estimates):
        raise GatingError(f"With truth, the filter must give Estimates, and it gave {type(given).__name__}.")
    return given


def _part(given: Any, rows: Bools) -> Any:
    if not isinstance(given, Estimates):
        return given._take(rows)
    if rows.all():
        return given
    P, attitude, A = (
        None if own is None else own[np.flatnonzero(rows)]
        for own in (given.P, given.attitude, given.attitude_cov)
    )
    return Estimates(given.t[rows], given.x[rows], P, states=given.states, attitude=attitude, attitude_cov=A)


@dataclass(eq=False)
class Outputs:
    """The first run settles the references, and the time from which each log is held out."""

    truth: Any
    holdout: float
    robust: bool
    references: list[Reference] | None = None
    cuts: list[Any] | None = None

    def _settle(self, logs: list[Any]) -> list[Any]:
        if self.truth is not None:
            truths = self.truth if isinstance(self.truth, list | tuple) else [self.truth] * len(logs)
            if len(truths) != len(logs) or not all(isinstance(own, Reference) for own in truths):
                raise GatingError(
                    f"truth must be one Reference, or a list with one for each of the {len(logs)} logs."
                )
            self.references = [
                usable(own, truth._of(own.states)) for own, truth in zip(logs, truths, strict=True)
            ]
        return [
            np.sort(own.t)[int((1 - self.holdout) * (len(own.t) - 1))] if self.holdout else None
            for own in logs
        ]

    def _fitted(self, index: int, log: Any) -> Bools:
        cut = (self.cuts or [])[index]
        return np.ones(len(log.t), bool) if cut is None else np.asarray(log.t < cut)

    def read(self, values: Floats, given: Any) -> Outcome:
        logs = list(given) if isinstance(given, list | tuple) else [given]
        if self.truth is None and any(isinstance(own, Estimates) for own in logs):
            raise GatingError(
                "The filter gave Estimates, which can be fitted only to a reference. Give truth=."
            )
        logs = [*map(log_of if self.truth is None else _estimates, logs)]
        self.cuts = self.cuts or self._settle(logs)
        if len(logs) != len(self.cuts):
            raise GatingError(f"The filter gave {len(logs)} logs, where it first gave {len(self.cuts)}.")
        blocks: dict[tuple[int, str], Block] = {}
        for index, log in enumerate(logs):
            rows = self._fitted(index, log)
            if self.references is None and (silence := divergence(log)):
                raise GatingError(f"The filter may have diverged. {silence.note}")
            found = (
                of_log(log, rows)
                if self.references is None
                else of_errors(compared(_part(log, rows), self.references[index])[0])
            )
            blocks |= {(index, name): own for name, own in found}
        if (count := sum(len(own.t) for own in blocks.values())) < _FEWEST_ROWS:
            raise GatingError(f"The filter gave {count} rows to fit, and a fit needs {_FEWEST_ROWS}.")
        if not all(np.isfinite(own.terms).all() for own in blocks.values()):
            raise GatingError("The filter gave values that are not finite.")
        return Outcome(values, logs, blocks, self.robust)

    def verdict(self, run: Outcome, alpha: float, rows: str = "all", margin: float = 1.0) -> Verdict:
        """Of all the rows, or of the ``"fitted"`` or the ``"held-out"`` ones."""
        parts = [
            own if rows == "all" else _part(own, self._fitted(index, own) == (rows == "fitted"))
            for index, own in enumerate(run.given)
        ]
        return check(parts, truth=self.references, alpha=alpha, margin=margin if margin > 1 else None)
