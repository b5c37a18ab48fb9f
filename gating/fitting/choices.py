"""Errors that come in steps, such as a sign, are chosen before the climb."""

from __future__ import annotations

from collections.abc import Sequence

from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.optimiser import survey
from gating.fitting.space import Freedom, Space
from gating.models.model import Model

_CLEARLY = 4.0  # in log-likelihood; a wrong choice gains so much with a chance under 2%


def chosen(model: Model, free: Sequence[str], problems: list[Problem]) -> Model:
    """With each such error that ``free`` names at its likeliest, given roughly the best Q and R for each."""

    def height(own: Model) -> float:
        space = Space(own, Freedom.scaled(own), {})
        logs = [runs.under(problem, own) for problem in problems]
        return survey(Likelihood(logs, space, lambda: None).gaussian(), space.origin).log_likelihood

    for error in SENSOR_ERRORS.values():
        for name in model.sensors:
            if {error.name, error.item(name)} & {*free} and error.suits(model, name):
                others = [model._with_sensor(name, **own) for own in error.choices(model.sensors[name])]
                if others:
                    heights = [height(model) + _CLEARLY, *map(height, others)]
                    model = [model, *others][heights.index(max(heights))]
    return model
