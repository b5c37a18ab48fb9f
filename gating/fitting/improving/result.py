"""What `improve` returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr

from gating.diagnostics.verdict import Verdict
from gating.filtering.batch import Run
from gating.fitting.fit import Fit
from gating.models.model import Model

REGIONS = (0.5, 0.95, 0.99)


def inside(verdict: Verdict) -> list[float]:
    """The share of the measurements inside each of the regions."""
    log = verdict._log._at_scatter()
    regions = chdtr(log.dof[log.dof > 0], log.nis[log.dof > 0])
    return [float(np.mean(regions <= own)) if len(regions) else np.nan for own in REGIONS]


@dataclass(frozen=True)
class Candidate:
    """A model that was tried, and how it did in cross-validation.

    Attributes
    ----------
    name : str
        What it adds to the given model, or ``"Q and R tuned"``.
    parameters : int
        How many were fitted.
    score : float
        The mean log-likelihood of a row: of its measurement or, with a reference, of the truth.
    coverage : tuple of float
        The shares of those rows inside its 50, 95 and 99% regions.
    chosen : bool
    """

    name: str
    parameters: int
    score: float
    coverage: tuple[float, ...]
    chosen: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Improvement(Fit):
    """A `Fit` whose model may have more parts than the given one.

    Attributes
    ----------
    candidates : tuple of Candidate
        In the order in which they were tried.
    added : tuple of str
        The parts that were kept, such as ``("two modes", "outliers")``.
    summary : str
        The model in plain words.
    notes : tuple of str
    """

    candidates: tuple[Candidate, ...]
    added: tuple[str, ...]
    notes: tuple[str, ...]
    _given: Model
    _run: Run
    """The longest log under the new model, for pictures."""

    _presenter = "improvements"

    @property
    def summary(self) -> str:
        said = self._summary()
        return " ".join([said.headline, *said.values])
