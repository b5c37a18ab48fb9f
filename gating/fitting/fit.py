"""What `tune` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from gating._base.arguments import Floats
from gating._base.results import Summarised
from gating.diagnostics.verdict import Verdict
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting.objective import Objective, Optimum
from gating.fitting.parameters import Parameter
from gating.fitting.space import Space
from gating.models.model import Model
from gating.reference import Reference

if TYPE_CHECKING:
    from gating.tracking import Tracker


@dataclass(frozen=True)
class Outlier:
    """A measurement that the fit did not believe.

    ``row`` is its index in that sensor's input, ``run`` the index among pooled runs, and ``line``
    its line in the file, if it came from one. ``t`` is its time stamp.
    """

    run: int
    sensor: str
    row: int
    line: int | None
    t: Any = None


@dataclass(frozen=True)
class Tracks:
    """How many tracks a tracker confirmed, and their mean number of detections."""

    count: int
    length: float


@dataclass(frozen=True, eq=False)
class Tracked:
    """The tracker that a fit on scans hands over, and the tracks ``before`` and ``after``."""

    settings: Mapping[str, Any]
    before: Tracks
    after: Tracks
    kept: bool = False
    """Whether it runs the given model, since the fitted one did worse."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Summarised):
    """A tuned model, and how far to trust it.

    The intervals, warnings and verdicts may be computed when one of them is first read.

    Attributes
    ----------
    model : Model
        Ready to use. Its Q and R include its ``margin``, as do the parameters.
    parameters : dict of Parameter
        ``"Q"`` and ``"R[gps]"`` are factors. ``"R[gps][x]"`` is a variance, ``"R[gps][x,y]"`` a correlation.
    log_likelihood : float
        At the top, with no margin. Where outliers were found it is that of the mixture.
    warnings : tuple of str
    outliers : tuple of Outlier
    before, after : Verdict
        `check` of the starting model, and of the fitted one without the outliers.
    held_out : Verdict or None
        `check` of the fitted model on the rows that the fit did not see.
    tracks : Tracked or None
        For scans: the ``count`` and mean ``length`` of the tracks, ``before`` and ``after``.
    """

    model: Model
    parameters: Mapping[str, Parameter]
    log_likelihood: float
    warnings: tuple[str, ...]
    outliers: tuple[Outlier, ...]
    _before: Callable[[], Verdict]
    after: Verdict
    held_out: Verdict | None
    _alpha: float
    _top: tuple[Objective, Optimum, Space] | None
    _guessed: bool = False
    """The start was nobody's filter, so factors on it and its verdict mean nothing."""
    _held: bool = False
    """Readings were held, so a filter should skip the repeats."""
    _is_white: Callable[[Any], bool] = bool
    """For a plain fit: whether the data show the errors to be white, given what is `Stated`, or None."""
    _stated: Mapping[str, Floats] = field(default_factory=dict)
    """For each sensor whose rows state their accuracy, the median of those variances."""
    _sources: Mapping[str, str | None] = field(default_factory=dict)
    """The sensors that are known to be in SI units, each with its topic if it comes from a bag."""
    _radians: Mapping[str, Floats] = field(default_factory=dict)
    """The sensors whose angles are printed in degrees."""
    _held_out_before: Callable[[], Verdict] | None = None
    """`check` of the starting model against a reference, on the held-out rows."""
    _logs: Sequence[Problem] = ()
    _references: Sequence[Reference] | None = None
    tracks: Tracked | None = None
    _presenter = "fits"

    @property
    def tracker(self) -> Tracker:
        """For a fit on scans: the whole tuned tracker. Each read gives a new one, which has taken no scan."""
        from gating.tracking import Tracker

        if self.tracks is None:
            raise GatingError("Only a fit on scans, with birth=, has a tracker.")
        return Tracker(**self.tracks.settings)

    @classmethod
    def _deferred(cls, space: Space, top: Optimum, finish: Callable[[], Fit]) -> Fit:
        """With the values of a top that has no outliers. ``finish`` gives the rest, once any of it is read."""
        fit, finish = object.__new__(cls), cache(finish)

        def interval(name: str) -> tuple[float, float]:
            return finish().parameters[name].interval

        parameters = {
            name: Parameter._deferred(value, partial(interval, name), kind)
            for name, value, kind in zip(
                space.names, space.values(top.theta).tolist(), space.kinds, strict=True
            )
        }
        known = {"parameters": parameters, "log_likelihood": top.log_likelihood, "outliers": ()}
        vars(fit).update(known, model=space.model(top.theta), _finish=finish)
        return fit

    if not TYPE_CHECKING:  # or every misspelt attribute would pass

        def __getattribute__(self, name: str) -> Any:
            state = super().__getattribute__("__dict__")
            lacking = name == "__dict__" or (name in Fit.__dataclass_fields__ and name not in state)
            if lacking and (finish := state.get("_finish")):
                state.update(vars(finish()) | state)
                state.pop("_finish", None)
            return super().__getattribute__(name)

    @cached_property
    def before(self) -> Verdict:
        return self._before()

    @cached_property
    def _before_on_held_out(self) -> Verdict | None:
        return self._held_out_before() if self._held_out_before else None

    def _noting(self, notes: Sequence[str]) -> Self:
        return replace(self, warnings=tuple(dict.fromkeys((*notes, *self.warnings)))) if notes else self

    def __getstate__(self) -> dict[str, Any]:
        """Without the data."""
        return {**vars(self), "_top": None, "_is_white": bool, "_logs": (), "_references": None}
