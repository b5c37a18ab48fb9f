"""What `tune` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from gating._base.arguments import Floats
from gating._base.pictures import Plottable
from gating._base.printing import counted, listed, number, paragraph, percent, span, table
from gating._base.time import stamp
from gating.consistency.verdict import FORMAT, Verdict, as_json
from gating.models.model import Model
from gating.tracking.sensing import volume_of
from gating.tuning.degrees import Radians, angular, as_written
from gating.tuning.noise import motion_data, noise_parts, sensor_data
from gating.tuning.optimiser import Objective, Optimum
from gating.tuning.space import Space


@dataclass(frozen=True)
class Parameter:
    """A fitted value and its confidence interval.

    ``kind`` is ``"factor"`` (on the starting value), ``"variance"``, ``"correlation"``, a sensor error's
    ``"seconds"``, ``"offset"``, ``"scale"`` or ``"std"``, or the ``"probability"`` and ``"density"`` of a
    fit in clutter. A share of outliers is a ``"probability"``, and a mode's is ``"odds"`` against the first
    mode. The interval may be computed when it is first read.
    """

    value: float
    interval: tuple[float, float]
    kind: str

    @classmethod
    def _deferred(cls, value: float, find: Callable[[], tuple[float, float]], kind: str) -> Parameter:
        parameter = object.__new__(cls)
        vars(parameter).update(value=value, _find=find, kind=kind)
        return parameter

    if not TYPE_CHECKING:  # or every misspelt attribute would pass

        def __getattribute__(self, name: str) -> Any:
            state = super().__getattribute__("__dict__")
            if name in ("interval", "__dict__") and (find := state.get("_find")):
                state["interval"] = find()
                state.pop("_find", None)
            return super().__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        return {"value": self.value, "interval": self.interval, "kind": self.kind}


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


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Plottable):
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
    _radians: Radians = field(default_factory=dict)
    """The sensors whose angles are printed in degrees."""
    _held_out_before: Callable[[], Verdict] | None = None
    """`check` of the starting model against a reference, on the held-out rows."""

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

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_top": None, "_is_white": bool}

    def to_dict(self) -> dict[str, Any]:
        """Return the fit as data that `json.dumps` can write."""
        verdicts = {
            "before": None if self._guessed else self.before,
            "after": self.after,
            "held_out": self.held_out,
        }
        names = ("parameters", "log_likelihood", "warnings", "outliers")
        return {
            "format": FORMAT,
            "margin": self.model.margin,
            "motion": motion_data(self.model.motion),
            "sensors": {name: sensor_data(sensor) for name, sensor in self.model.sensors.items()},
            **{name: as_json(getattr(self, name)) for name in names},
            **{name: None if verdict is None else verdict.to_dict() for name, verdict in verdicts.items()},
        }

    def _noise(self) -> list[str]:
        """The fitted noise in the terms that a model is written in."""
        return noise_parts(
            as_written(self.model, self._radians), self._by_rows(), self._radians, self._sources
        )

    def _by_rows(self) -> dict[str, Floats]:
        return {name: own / self._radians.get(name, 1.0) ** 2 for name, own in self._stated.items()}

    def _margin(self) -> str:
        return (
            f"These hold a margin of {number(self.model.margin)} over the scatter of the readings, to cover the slow "
            "error that the stated accuracy allows. Use them as they stand."
        )

    @property
    def _angular(self) -> dict[str, float]:
        return angular(self.model, self._radians, {name: p.kind for name, p in self.parameters.items()})

    @property
    def _warnings(self) -> list[str]:
        """As they are printed. One that gives an angle says that it is not in degrees, as the table is."""
        names = tuple(f"{name} " for name in self._angular)
        return [
            own
            + " This is in radians."
            * (own.startswith(names) and any(map(str.isdigit, own.partition(" ")[2])))
            for own in self.warnings
        ]

    def _outlier_list(self) -> str:
        several, named = any(o.run for o in self.outliers), len(self.model.sensors) > 1
        places = [
            f"{topic} at {stamp(o.t)}"
            if (topic := self._sources.get(o.sensor))
            else f"line {o.line}"
            if o.line is not None
            else f"{f'run {o.run} ' if several else ''}{f'{o.sensor} ' if named else ''}row {o.row}"
            for o in self.outliers
        ]
        return f"Found {counted(len(places), 'outlier')}: {listed(places, 8)}."

    def _table(self) -> tuple[list[str], list[tuple[str, ...]]]:
        kinds = {"factor": "variance" if self._guessed else "factor on the start"}
        kinds["odds"] = "odds against the first mode"
        of_r = ("outliers[", "sensor_scale[")
        rows, units = list[tuple[str, ...]](), self._angular
        for name, p in self.parameters.items():
            kind = (
                "factor on R" if p.kind == "factor" and name.startswith(of_r) else kinds.get(p.kind, p.kind)
            )
            if p.kind == "density":
                kind = f"count a scan per unit of {volume_of(self.model, name.removeprefix('clutter[')[:-1])}"
            if name in units:
                kind += f", in degrees{'²' * (p.kind == 'variance')}"
            value, low, high = (own / units.get(name, 1.0) for own in (p.value, *p.interval))
            if p.kind == "density" and not low:  # its value is only that of half a detection
                rows.append((name, "none seen", f"at most {number(high, 2)}", kind))
            else:
                rows.append((name, number(value, 4), span((low, high)), kind))
        return ["parameter", "value", f"{percent(1 - self._alpha, 4)} interval", "kind"], rows

    def _truth_table(self) -> tuple[list[str], list[tuple[str, ...]]] | None:
        """For a fit to a reference. Its verdicts may lead with the innovations, and say nothing of the truth."""
        if self.after.accuracy is None:
            return None
        verdicts = {
            "before, on all rows": None if self._guessed else self.before,
            "after, on the fitted rows": self.after,
            "before, on the held-out rows": None if self._guessed else self._before_on_held_out,
            "after, on the held-out rows": self.held_out,
        }
        rows: list[tuple[str, ...]] = [
            (name, f"{own.count:,}", number(own.rmse), percent(own.coverage))
            for name, verdict in verdicts.items()
            if verdict is not None and (own := verdict.accuracy) is not None
        ]
        return ["against the truth", "rows", "RMSE", "inside the 95% ellipse"], rows

    def __str__(self) -> str:
        verdicts = {
            "Before": None if self._guessed else self.before,
            "After": self.after,
            "Held out": self.held_out,
        }
        lines = [
            paragraph("; ".join(self._noise()), "Fitted: "),
            *([paragraph(self._margin())] if self.model.margin > 1 else []),
            table(*self._table()),
            f"  Log-likelihood {self.log_likelihood:.2f}",
            *([paragraph(self._outlier_list())] if self.outliers else []),
            *(
                paragraph(f"{v.status}: {v._headline}", f"{name}: ")
                for name, v in verdicts.items()
                if v is not None
            ),
            *([table(*truth)] if (truth := self._truth_table()) else []),
            *(paragraph(warning, "Warning: ") for warning in self._warnings),
            *(paragraph(note, "Note: ") for note in self.after.notes),
        ]
        return "\n".join(lines)
