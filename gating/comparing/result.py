"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gating._base.results import Summarised
from gating.comparing.difference import Difference

Outcome = Literal["better", "worse", "same", "mixed"]


def outcome_of(worse: Sequence[Difference], better: Sequence[Difference]) -> Outcome:
    return "mixed" if worse and better else "worse" if worse else "better" if better else "same"


@dataclass(frozen=True)
class Row:
    """One sensor in one log. Each pair has a's figure and then b's, and NaN where there is none.

    Attributes
    ----------
    log, sensor : str
    status : {"better", "worse", "same", "mixed"}
    replay : bool
        Whether both versions ran on the same recording.
    log_likelihood, mean_nis, rmse : (float, float)
        The log-likelihood is that of a row, with any margin divided out.
    start, end : float or datetime64 or None
        On a replay that differs, the stretch of time that holds most of the difference.
    """

    log: str
    sensor: str
    status: Outcome
    replay: bool
    log_likelihood: tuple[float, float]
    mean_nis: tuple[float, float]
    rmse: tuple[float, float]
    start: Any = None
    end: Any = None
    _gains: Any = None
    """The times, and b's gain at each."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Summarised):
    """Two versions of a filter. All of it speaks of the second. Test `status`: it has no truth value.

    Attributes
    ----------
    status : {"better", "worse", "same", "mixed"}
    worse, better : tuple of Difference
    rows : tuple of Row
    notes : tuple of str
    """

    status: Outcome
    worse: tuple[Difference, ...]
    better: tuple[Difference, ...]
    rows: tuple[Row, ...]
    notes: tuple[str, ...]
    _presenter = "comparisons"

    def __bool__(self) -> bool:
        raise TypeError(
            'A Comparison has four outcomes and no truth value. Test comparison.status == "worse".'
        )
