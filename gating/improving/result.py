"""What `improve` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gating._base.printing import paragraph, percent, table
from gating.consistency.verdict import as_json
from gating.filtering.batch import Run
from gating.tuning.fit import Fit

REGIONS = (0.5, 0.95, 0.99)
_WIDEST = 56
_SHOWN = 12
"""The terminal lists this many of the best candidates, besides the first and the chosen one."""


def _shortened(name: str) -> str:
    """To fit a terminal, by leaving out the earliest parts."""
    mark, parts = "* " * name.startswith("* "), name.removeprefix("* ").split(" + ")
    tails = (mark + "… + " * bool(k) + " + ".join(parts[k:]) for k in range(len(parts)))
    return next(
        (own for own in tails if len(own) <= _WIDEST), f"{mark}… + {parts[-1]}" if parts[1:] else name
    )


@dataclass(frozen=True)
class Candidate:
    """A model that was tried, and how it did on rows that its fit did not use.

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
    _sentences: tuple[str, ...]
    _unseen: str
    """How it does on the held-out rows."""
    _run: Run
    """The longest log under the new model, for pictures."""

    @property
    def summary(self) -> str:
        return " ".join((self._headline, *self._sentences))

    @property
    def _headline(self) -> str:
        if self.added:
            return f"A better model has {', '.join(self.added[:-1])}{' and ' * (len(self.added) > 1)}{self.added[-1]}."
        return "No richer model predicts clearly better, so only Q and R are tuned."

    def to_dict(self) -> dict[str, Any]:
        """Return the result as data that `json.dumps` can write."""
        names = ("summary", "added", "candidates", "notes")
        return super().to_dict() | {name: as_json(getattr(self, name)) for name in names}

    def _candidate_table(self, every: bool = True) -> tuple[list[str], list[tuple[str, ...]]]:
        least = sorted(own.score for own in self.candidates)[-_SHOWN:][0]
        rows: list[tuple[str, ...]] = [
            (
                f"{'* ' * own.chosen}{own.name}",
                str(own.parameters),
                f"{own.score:.3f}",
                *(f"{x:.0%}" for x in own.coverage),
            )
            for own in self.candidates
            if every or own.chosen or own is self.candidates[0] or own.score >= least
        ]
        return ["candidate (* chosen)", "fitted", "score", *(f"in {percent(own)}" for own in REGIONS)], rows

    def __str__(self) -> str:
        header, rows = self._candidate_table(every=False)
        hidden = len(self.candidates) - len(rows)
        lines = [
            paragraph(self._headline),
            *(paragraph(own, "- ") for own in self._sentences),
            *([paragraph(self._margin())] if self.model.margin > 1 else []),
            "",
            table(header, [(_shortened(name), *rest) for name, *rest in rows]),
            *[f"{hidden} more scored lower. The report and the JSON list them all."] * bool(hidden),
            "",
            *([paragraph(self._outlier_list())] if self.outliers else []),
            *([] if self._guessed else [paragraph(self.before._headline, "Before: ")]),
            *([paragraph(self._unseen, "Held out: ")] if self._unseen else []),
            *([table(*truth)] if (truth := self._truth_table()) else []),
            *(paragraph(own, "Warning: ") for own in self.warnings),
            *(paragraph(own, "Note: ") for own in self.notes),
        ]
        return "\n".join(lines)
