"""Components that never change, such as the zeros that a driver writes for what it does not measure."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gating._base.arguments import Bools, frozen
from gating._base.printing import listed
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.models.model import Model

_FEWEST = 20
_STARTING = 3
"""The most readings that are kept, where nothing else can start the component's states."""
_IGNORED = 1e6
"""A component with this many times its standard deviation moves no estimate."""
_CLEARLY = 10.0
"""The loss in the other sensors' log-likelihood at which placeholders mislead the filter."""


def _blanked(problem: Problem, constant: dict[str, Bools], first: int) -> Problem:
    line, z = problem.timeline, problem.timeline.z.copy()
    for name, components in constant.items():
        rows = np.flatnonzero(line.sensor == problem.model._index(name))
        z[np.ix_(rows[first:], np.flatnonzero(components))] = np.nan
    return replace(problem, timeline=replace(line, z=z))


def _starts(problem: Problem) -> bool:
    belief = problem.start(engine := problem.engine(sized=False))
    problem.attempt(engine, belief, problem.output())
    return not belief.unknowns


@dataclass(frozen=True, eq=False)
class Placeholders:
    """By sensor, the components that are constant while its others change."""

    constant: dict[str, Bools]
    problems: list[Problem]

    @classmethod
    def of(cls, problems: list[Problem]) -> Placeholders:
        constant, lines = {}, [own.timeline for own in problems]
        for index, (name, sensor) in enumerate(problems[0].model.sensors.items()):
            z = np.concatenate([line.z[line.sensor == index, : len(sensor.cov)] for line in lines])
            if len(z) >= _FEWEST:
                spread = np.array([np.fmax.reduce(own) - np.fmin.reduce(own) for own in z.T])
                if (spread > 0).any() and (spread == 0).any():
                    constant[name] = (spread == 0) & ((~np.isnan(z)).sum(axis=0) >= _FEWEST)
        return cls({name: own for name, own in constant.items() if own.any()}, problems)

    def left_out(self) -> list[Problem]:
        """The logs without them."""
        if not self.constant:
            return self.problems
        return [self._without(own) for own in self.problems]

    def _without(self, problem: Problem) -> Problem:
        tries = (_blanked(problem, self.constant, first) for first in range(_STARTING + 1))
        return next(filter(_starts, tries), problem)

    def _others(self, model: Model, name: str) -> float:
        """The log-likelihood of the other sensors' rows."""
        total = 0.0
        for problem in (
            replace(runs.under(own, model._with_margin(1.0)), gate=None) for own in self.problems
        ):
            engine, (terms, weights) = problem.engine(sized=False), np.zeros((2, len(problem.timeline.z)))
            problem.attempt(
                engine, problem.start(engine), problem.output()._replace(terms=terms, outlier=weights)
            )
            total += terms[problem.timeline.sensor != model._index(name)].sum()
        return float(total)

    def handed(self, model: Model) -> tuple[Model, list[str]]:
        """A model that ignores those which would mislead its filter, and a note on each sensor."""
        notes = []
        for name, constant in self.constant.items():
            sensor = model.sensors[name]
            deaf = sensor._with(std=None, cov=frozen(sensor.cov * np.outer(*[_IGNORED**constant] * 2)))
            ignoring = model._with(model.motion, {**model.sensors, name: deaf})
            if misleads := self._others(ignoring, name) > self._others(model, name) + _CLEARLY:
                model = ignoring
            names = listed(np.compress(constant, sensor._component_names(model.motion)).tolist())
            notes.append(
                f"{f'{name}: ' * (len(model.sensors) > 1)}{names} never changes, so the fit left it out as a "
                f"placeholder.{' Its huge std makes the filter ignore it.' * misleads}"
            )
        return model, notes
