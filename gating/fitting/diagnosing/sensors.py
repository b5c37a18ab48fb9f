"""Sensors' errors that explain the data better than Q and R can, judged by likelihood ratios."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gating._base import chi2
from gating._base.printing import listed
from gating.diagnostics import zeros
from gating.diagnostics.finding import Basis, Finding
from gating.diagnostics.resolve import SENSOR_SHARE, UNEVEN_SHARE
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.diagnosing.duplicates import duplicates
from gating.fitting.evidence import Evidence
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.extension import Lead, Pace, SensorError
from gating.fitting.fit import Fit
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.optimiser import climb, maximise
from gating.fitting.rows.screen import Screen
from gating.fitting.rows.stated import Stated
from gating.fitting.rows.tuning import Asked, search_logs
from gating.fitting.search import stepwise
from gating.fitting.space import Freedom, Space
from gating.models.model import Model

_LENIENCE = 10
"""A lead is fitted if its score test passes at this multiple of the level."""
_MOST, _EACH_KIND = 2, 2
_WORK, _PASSES = 600_000, 12
"""The rows that one lead's fit may filter, and the passes for each parameter that it always gets. A fit that is
cut short understates its gain, so it raises no false alarm, and the winner is fitted in full afterwards."""
_TIE = 2.0
"""Log-likelihoods within this of each other do not tell two sensors apart."""
_ALIKE = float(chi2.isf(1e-3, 2)) / 2
"""Nor within this a lever arm from a delay. A lever arm's two parameters gain more by chance once in 1,000."""
_SURE = 1e-3
"""A cause that passes at this part of its level is no chance finding."""
_SOUGHT = [own for own in SENSOR_ERRORS.values() if type(own).lead is not SensorError.lead]


class _Step(NamedTuple):
    error: SensorError
    sensor: str
    model: Model
    gain: float
    """In log-likelihood, over the model before."""
    dof: int
    p: float
    """Over its level."""
    rival: _Step | None = None
    """Another kind of error, which explains the log as well."""


class _Mended(NamedTuple):
    model: Model
    steps: tuple[_Step, ...] = ()

    @property
    def free(self) -> list[str]:
        return [own.error.item(own.sensor) for own in self.steps]


@dataclass(frozen=True, eq=False)
class Faults:
    evidence: Evidence
    """Of the model with the sensors' faults mended."""
    sure: tuple[Finding, ...] = ()
    """Those faults, the one that explains most first."""
    slight: tuple[Finding, ...] = ()
    """Those that only just passed their test."""
    uneven: Finding | None = None


def _without_outliers(problems: list[Problem], fit: Fit) -> list[Problem]:
    found = []
    for run, problem in enumerate(problems):
        line = problem.timeline
        wild = {(line.names.index(own.sensor), own.row) for own in fit.outliers if own.run == run}
        given = range(len(line.z)) if line.given is None else line.given.tolist()
        rows = np.array([own in wild for own in zip(line.sensor.tolist(), given, strict=True)])
        found.append(replace(runs.without(problem, rows), gate=None))
    return found


def finding_on(error: SensorError, name: str, fit: Fit, given: Model, against: str) -> Finding:
    """On a sensor's error that ``fit`` has fitted."""
    fitted = [own for key, own in fit.parameters.items() if key.startswith(error.item(name))]
    return replace(error.finding(name, fitted, fit.model, given, against), _basis=Basis.FIT)


def untold(found: Finding, rival: str) -> Finding:
    """With no remedy, since another fault fits as well."""
    advice = (
        f"The {rival} fits as well, so apply neither. Log a drive with changes of speed and turns both ways."
    )
    return found._withheld(
        advice, _headline="a sensor is misplaced, late or offset, and the log cannot tell which"
    )


class _LikelihoodRatio:
    """Score tests choose what is fitted, and a likelihood-ratio test what is kept."""

    def __init__(
        self, given: Model, problems: list[Problem], freedom: Freedom, paces: Mapping[str, Pace], asked: Asked
    ):
        self._given, self._problems, self._freedom, self._paces, self._asked = (
            given,
            problems,
            freedom,
            paces,
            asked,
        )
        self._screened: tuple[Model, Screen] | None = None
        self._retried = False

    def screen(self, model: Model) -> Screen:
        if self._screened is None or self._screened[0] is not model:
            self._screened = model, Screen(self._problems, model, self._freedom, self._paces)
        return self._screened[1]

    def _top(self, model: Model, free: list[str], screen: Screen, far: bool) -> tuple[Model, float]:
        space = Space(model, self._freedom._replace(free=free), self._paces)
        objective = Likelihood(self._problems, space, self._asked.advance).gaussian().on(screen.counted)
        passes = max(_WORK // objective.rows, _PASSES * len(space.names))
        top = maximise(objective, space.origin, passes) if far else climb(objective, space.origin)
        return space.model(top.theta), top.log_likelihood

    def _leads(self, best: _Mended, level: float) -> list[tuple[SensorError, str, Lead]]:
        screen, budget, found = self.screen(best.model), self._asked.alpha * SENSOR_SHARE, []
        uneven = screen.uneven_q(budget, budget)
        for error in (own for own in _SOUGHT if not (uneven and own.stands_in)):
            leads = sorted(screen.leads(error).items(), key=lambda own: -own[1].statistic)
            fresh = [
                own for own in leads if own[1].p < _LENIENCE * level and error.item(own[0]) not in best.free
            ]
            found += [(error, name, lead) for name, lead in fresh[:_EACH_KIND]]
        return found

    def _expected(self, steps: list[_Step]) -> _Step:
        """The best by AIC. Of sensors that could hold it equally: the late one, the noisier, or the last named."""
        given, best = self._given, max(steps, key=lambda own: own.gain - own.dof)
        tied = [own for own in steps if own.error is best.error and own.gain > best.gain - _TIE]
        alike = len({given.sensors[own.sensor]._component_names(given.motion) for own in tied}) == 1

        def lateness(step: _Step) -> float:
            return float(step.model.sensors[step.sensor].delay - given.sensors[step.sensor].delay)

        def preference(step: _Step) -> tuple[bool, float, int]:
            late = step.error.name == "delay" and lateness(step) > 0
            return late, given.sensors[step.sensor].cov.trace() * alike, given._index(step.sensor)

        best, pair = (
            max(tied, key=preference),
            len(self._paces) == 2 and not self._problems[0].timeline.u.shape[1],
        )
        if best.error.name == "delay" and lateness(best) < 0 and pair:
            # One sensor early is the other late, which the search may have missed.
            (other,) = set(self._paces) - {best.sensor}
            mirror = best.model._with_sensor(best.sensor, delay=given.sensors[best.sensor].delay)
            return best._replace(
                sensor=other,
                model=mirror._with_sensor(other, delay=mirror.sensors[other].delay - lateness(best)),
            )
        return best

    def richer(self, best: _Mended) -> _Mended | None:
        # An error that comes in steps is all but never found by chance, so it takes no share.
        kinds = [own for own in _SOUGHT if own.is_continuous]
        count = sum(any(own.suits(self._given, name) for name in self._paces) for own in kinds)
        level, tolerance = self._asked.alpha * SENSOR_SHARE / count / len(self._paces), self._asked.tolerance
        if not (leads := self._leads(best, level)):
            return None
        screen, steps = self.screen(best.model), []
        base = self._top(best.model, best.free, screen, False)[1]
        for error, name, lead in leads:
            start = best.model._with_sensor(name, **lead.start)
            model, height = self._top(start, [*best.free, error.item(name)], screen, True)
            # What an R that is wrong by the tolerance would cost this sensor's rows.
            rows = screen.dof[screen.sensor == self._given._index(name)].sum()
            excess = height - base - rows * (tolerance - 1 - math.log(tolerance)) / 2
            if math.isfinite(excess) and (p := float(chi2.sf(max(2 * excess, 0), lead.dof))) < level:
                steps.append(_Step(error, name, model, height - base, lead.dof, p / level))
        if not steps:
            return None
        step = self._expected(steps)
        alike = (
            own for own in steps if step.error.name in own.error.mimics or own.error.name in step.error.mimics
        )
        rival = max(
            (own for own in alike if own.gain > step.gain - _ALIKE), key=lambda own: own.gain, default=None
        )
        return _Mended(step.model, (*best.steps, step._replace(rival=rival)))

    def poorer(self, best: _Mended) -> _Mended | None:
        """A wander can stand in for two faults at once, so it must win its place again beside a later one."""
        if self._retried or [own.error.stands_in for own in best.steps] != [True, False]:
            return None
        self._retried, (first, last) = True, best.steps
        given = first.error.of(self._given.sensors[first.sensor])
        rest = _Mended(best.model._with_sensor(first.sensor, **given), (last,))
        return self.richer(rest) or rest


def _cuts(fit: Fit, sensor: str) -> bool:
    """Whether the whole interval of the factor on a sensor's R lies below 1."""
    factor = fit.parameters.get(f"R[{sensor}]")
    return factor is not None and (factor.interval[1] < 1 or factor.interval == (0, math.inf))


def _kept(evidence: Evidence, given: Model, problems: list[Problem], asked: Asked) -> Evidence:
    """Fitted again with the stated accuracy kept, if the plain fit clearly gives some of it up."""
    fit = evidence.fit
    if given.margin == 1 and not any(_cuts(fit, name) for name in given.sensors):
        return evidence
    stated = Stated.by(given, problems)
    if given.margin == 1 and (not stated.is_cut(fit.model) or fit._is_white(stated)):
        return evidence
    return search_logs(evidence.space, problems, asked, stated).conclude()


def mend(evidence: Evidence, problems: list[Problem], asked: Asked, white: bool) -> Faults:
    """Mend what explains the data better than Q and R can, and fit Q and R again. ``evidence`` is the plain fit."""
    given, alpha = evidence.space.given, asked.alpha
    freedom, paces = Freedom.scaled(given), runs.paces(problems)
    if copies := duplicates(problems, alpha):
        dropped = {str(finding.sensor) for finding in copies}
        codes = [given._index(name) for name in dropped]
        problems = [runs.without(own, np.isin(own.timeline.sensor, codes)) for own in problems]
        paces = {name: pace for name, pace in paces.items() if name not in dropped}
        assert isinstance(freedom.R, Mapping)
        freedom = freedom._replace(R={**freedom.R, **dict.fromkeys(dropped, "fixed")})
        evidence = search_logs(Space(given, freedom, paces), problems, asked, None).conclude()
    fit, best, uneven = evidence.fit, _Mended(evidence.fit.model), None
    if paces and not evidence.exact.any() and not zeros.to_blame(fit.before.findings, fit.after.findings):
        judge = _LikelihoodRatio(given, _without_outliers(problems, fit), freedom, paces, asked)
        best = stepwise(best, judge, _MOST)
        uneven = judge.screen(best.model).uneven_q(alpha * UNEVEN_SHARE, alpha)
    if best.steps:
        start = given
        for error, name, *_ in best.steps:
            start = start._with_sensor(name, **error.of(best.model.sensors[name]))
        evidence = search_logs(
            Space(start, freedom._replace(free=best.free), paces), problems, asked, None
        ).conclude()
    evidence, sure, slight = (
        evidence if white else _kept(evidence, given, problems, asked),
        copies,
        list[Finding](),
    )
    for step in best.steps:
        against = listed([own for own in paces if own != step.sensor]) or "the control input"
        found = finding_on(step.error, step.sensor, evidence.fit, given, against)
        if step.rival is not None:
            found = untold(found, f"{step.rival.error.name} of {step.rival.sensor!r}")
        elif step.error.is_continuous and any(
            math.isinf(own.interval[1])
            for key, own in evidence.fit.parameters.items()
            if key.startswith(step.error.item(step.sensor))
        ):
            found = found._withheld(
                "The log does not settle its size, so change nothing yet. A reference would."
            )
        (sure if step.p < _SURE else slight).append(found)
    return Faults(
        evidence,
        tuple(sure),
        tuple(slight),
        uneven if uneven and uneven.interval[0] > asked.tolerance else None,
    )
