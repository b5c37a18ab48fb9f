"""Causes that rival a wrong Q or R: a sensor's delay, offset, scale or wander, and a duplicated source."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gating._base import chi2
from gating._base.arguments import Bools, Floats
from gating._base.printing import listed, number, span
from gating._base.progress import Advance
from gating.consistency import zeros
from gating.consistency.verdict import Finding
from gating.filtering.problem import Problem
from gating.models.model import Model
from gating.models.sensors.settings import Pace
from gating.models.wander import Wander
from gating.tuning import runs
from gating.tuning.duplicates import duplicates
from gating.tuning.evidence import Evidence
from gating.tuning.fit import Fit, Parameter
from gating.tuning.likelihood import Likelihood
from gating.tuning.logs import Asked, search_logs
from gating.tuning.optimiser import climb, maximise_within
from gating.tuning.screen import Lead, Screen, with_settings
from gating.tuning.space import Freedom, Space
from gating.tuning.stated import Stated

_KINDS = ("delay", "offset", "scale", "wander")
_RIVAL_SHARE, _UNEVEN_SHARE = 0.1, 0.05
"""The parts of alpha for all sensor errors together, and for a Q that varies."""
_LENIENCE = 10
"""A lead is fitted if its score test passes at this multiple of the level."""
_ROUNDS, _EACH_KIND = 2, 2
_WORK, _PASSES = 600_000, 12
"""The rows that one lead's fit may filter, and the passes for each parameter that it always gets. A fit that is
cut short understates its gain, so it raises no false alarm, and the winner is fitted in full afterwards."""
_TIE = 2.0
"""Log-likelihoods within this of each other do not tell two sensors apart."""
_SURE = 1e-3
"""A cause that passes at this part of its level is no chance finding."""


class _Trial(NamedTuple):
    lead: Lead
    model: Model
    gain: float
    """In log-likelihood, over the best Q and R."""
    p: float


@dataclass(frozen=True, eq=False)
class Rivals:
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


def _top(
    problems: list[Problem], space: Space, counted: Bools, advance: Advance, far: bool
) -> tuple[Model, float]:
    whole = Likelihood(problems, space, advance).gaussian()

    def terms(theta: Floats) -> Floats:
        return np.where(counted, whole.terms(theta), 0.0)

    objective, passes = replace(whole, terms=terms), max(_WORK // whole.rows, _PASSES * len(space.names))
    top = maximise_within(objective, space.origin, passes) if far else climb(objective, space.origin)
    return space.model(top.theta), top.log_likelihood


def _label(lead: Lead) -> str:
    return f"{lead.kind}[{lead.sensor}]"


def _expected(trials: list[_Trial], given: Model) -> _Trial:
    """The best cause. Of sensors that could hold it equally: the late one, the noisier, or the last named."""
    best = max(trials, key=lambda own: own.gain - own.lead.dof)
    tied = [own for own in trials if own.lead.kind == best.lead.kind and own.gain > best.gain - _TIE]
    alike = len({given.sensors[own.lead.sensor]._component_names(given.motion) for own in tied}) == 1

    def preference(trial: _Trial) -> tuple[bool, float, int]:
        name, sensor = trial.lead.sensor, given.sensors[trial.lead.sensor]
        late = trial.lead.kind == "delay" and trial.model.sensors[name].delay > sensor.delay
        return late, sensor.cov.trace() * alike, given._index(name)

    return max(tied, key=preference)


def _written(parameter: Parameter) -> str:
    """As code, with the digits that its interval warrants."""
    width = parameter.interval[1] - parameter.interval[0]
    ratio = abs(parameter.value) / width if 0 < width < math.inf else 1.0
    return f"{parameter.value:.{min(2 + max(math.ceil(math.log10(max(ratio, 1))), 1), 12)}g}"


def _argument(values: list[str]) -> str:
    return values[0] if len(values) == 1 else f"[{', '.join(values)}]"


def fault_finding(kind: str, name: str, fit: Fit, given: Model, others: list[str]) -> Finding:
    """On a sensor's error that ``fit`` has fitted against the ``others``."""
    own = [p for key, p in fit.parameters.items() if key.startswith(f"{kind}[{name}]")]
    against = listed(others) if others else "the control input"
    relative = f"That is relative to {against}: the data cannot show which side is right."
    if kind == "delay":
        (delay,) = own
        side = "older" if delay.value > 0 else "newer"
        evidence = (
            f"Its readings are {number(abs(delay.value))} s {side} than their stamps, relative to {against} "
            f"(a delay of {span(delay.interval)} s)."
        )
        advice = f"Give {name!r} delay={_written(delay)}, or mend its time stamps."
        return Finding("delay", name, None, delay.value, delay.interval, evidence, advice)
    components = given.sensors[name]._component_names(given.motion)
    if kind == "wander":
        (size, tau), wander = own, fit.model.sensors[name].wander
        stds = np.atleast_1d(wander.std).tolist()
        largest, unit = int(np.argmax(stds)), max(stds) / size.value
        interval = (size.interval[0] * unit, size.interval[1] * unit)
        component = components[largest] if len(stds) > 1 else None
        evidence = (
            f"Its error has a slow part, with a standard deviation of {number(max(stds))} ({span(interval)})"
            f"{f' in {component}' if component else ''}, that lasts about {number(wander.tau, 2)} s "
            f"({span(tau.interval)})."
        )
        advice = (
            f"Give {name!r} wander=Wander({_argument([f'{std:.3g}' for std in stds])}, {wander.tau:.3g}). "
            "Where the filter cannot tell slow error from motion, that may raise the true error or leave it "
            "overconfident, so confirm it against a reference."
        )
        return Finding("wander", name, None, max(stds), interval, evidence, advice, component)
    starts = np.broadcast_to(getattr(given.sensors[name], kind), len(own))
    clearness = [
        abs(p.value - start) / (np.ptp(p.interval) or math.inf) for p, start in zip(own, starts, strict=True)
    ]
    worst, component = own[int(np.argmax(clearness))], components[int(np.argmax(clearness))]
    evidence = (
        f"Its {component} has {'an offset' if kind == 'offset' else 'a scale'} of {_written(worst)} "
        f"({span(worst.interval)}){', in its own units' * (kind == 'offset')}."
    )
    advice = f"Give {name!r} {kind}={_argument([_written(p) for p in own])}. {relative}"
    against = "measurement" if kind == "scale" else ""
    return Finding(
        "bias", name, None, worst.value, worst.interval, evidence, advice, component, _against=against
    )


def _best(
    screen: Screen,
    problems: list[Problem],
    models: tuple[Model, Model],
    freedom: Freedom,
    paces: Mapping[str, Pace],
    advance: Advance,
    budget: float,
    tolerance: float,
) -> _Trial | None:
    """The one further cause that passes, if any. ``models`` are the caller's and the best so far."""
    (given, model), level = models, budget / len(_KINDS) / len(paces)
    leads = [own for own in screen.leads() if own.p < _LENIENCE * level and _label(own) not in freedom.free]
    if screen.uneven_q(budget, budget):  # a wander would pass for the manoeuvres that Q misses
        leads = [own for own in leads if own.kind != "wander"]
    leads.sort(key=lambda own: -own.statistic)
    leads = [own for kind in _KINDS for own in [one for one in leads if one.kind == kind][:_EACH_KIND]]
    if not leads:
        return None
    base, trials = _top(problems, Space(model, freedom, paces), screen.counted, advance, False)[1], []
    for lead in leads:
        start, sensor = model, given.sensors[lead.sensor]
        if lead.kind == "wander":
            std = np.sqrt(sensor.cov.diagonal())
            start = with_settings(model, lead.sensor, wander=Wander(std if np.ptp(std) else std[0], lead.tau))
        space = Space(start, freedom._replace(free=(*freedom.free, _label(lead))), paces)
        fitted, height = _top(problems, space, screen.counted, advance, True)
        # What an R that is wrong by the tolerance would cost this sensor's rows.
        rows = screen.dof[screen.sensor == given._index(lead.sensor)].sum()
        excess = height - base - rows * (tolerance - 1 - math.log(tolerance)) / 2
        if math.isfinite(excess) and (p := float(chi2.sf(max(2 * excess, 0), lead.dof))) < level:
            trials.append(_Trial(lead, fitted, height - base, p / level))
    if not trials:
        return None
    best = _expected(trials, given)
    name = best.lead.sensor
    early = given.sensors[name].delay - best.model.sensors[name].delay
    if best.lead.kind == "delay" and early > 0 and len(paces) == 2 and not problems[0].timeline.u.shape[1]:
        # One sensor early is the other late, which the search may have missed.
        (other,) = set(paces) - {name}
        mirror = with_settings(best.model, name, delay=given.sensors[name].delay)
        mirror = with_settings(mirror, other, delay=mirror.sensors[other].delay + early)
        return best._replace(lead=best.lead._replace(sensor=other), model=mirror)
    return best


def cuts(fit: Fit, sensor: str) -> bool:
    """Whether the whole interval of the factor on a sensor's R lies below 1."""
    factor = fit.parameters.get(f"R[{sensor}]")
    return factor is not None and (factor.interval[1] < 1 or factor.interval == (0, math.inf))


def weigh(evidence: Evidence, problems: list[Problem], asked: Asked, white: bool) -> Rivals:
    """Mend what explains the data better than Q and R can, and fit Q and R again. ``evidence`` is the plain fit."""
    (_, _, alpha, tolerance, advance), given = asked, evidence.space.given

    def kept(evidence: Evidence) -> Evidence:
        """Fitted again with the stated accuracy kept, if the plain fit clearly gives some of it up."""
        space, fit = evidence.space, evidence.fit
        if white or (given.margin == 1 and not any(cuts(fit, name) for name in given.sensors)):
            return evidence
        stated = Stated.by(given, problems)
        if given.margin == 1 and (not stated.is_cut(fit.model) or fit._is_white(stated)):
            return evidence
        return search_logs(space, problems, asked, stated).conclude()

    freedom, paces = Freedom.scaled(given), runs.paces(problems)
    if copies := duplicates(problems, alpha):
        dropped = {str(finding.sensor) for finding in copies}
        codes = [given._index(name) for name in dropped]
        problems = [runs.without(own, np.isin(own.timeline.sensor, codes)) for own in problems]
        paces = {name: pace for name, pace in paces.items() if name not in dropped}
        assert isinstance(freedom.R, Mapping)
        freedom = freedom._replace(R={**freedom.R, **dict.fromkeys(dropped, "fixed")})
        evidence = search_logs(Space(given, freedom, paces), problems, asked, None).conclude()
    fit = evidence.fit
    if not paces or evidence.exact.any() or zeros.to_blame(fit.before.findings, fit.after.findings):
        return Rivals(kept(evidence), tuple(copies))
    model, clean, found = fit.model, _without_outliers(problems, fit), list[_Trial]()
    screen, retried = Screen(clean, model, freedom, paces), False
    while len(found) < _ROUNDS and (
        trial := _best(
            screen, clean, (given, model), freedom, paces, advance, alpha * _RIVAL_SHARE, tolerance
        )
    ):
        found.append(trial)
        model = trial.model
        if not retried and len(found) == _ROUNDS and found[0].lead.kind == "wander" != trial.lead.kind:
            # A wander can stand in for two faults at once, so it must win its place again beside this one.
            model, retried = with_settings(model, found.pop(0).lead.sensor, wander=None), True
        freedom = freedom._replace(free=[_label(own.lead) for own in found])
        screen = Screen(clean, model, freedom, paces)
    if found:
        start = given
        for kind, name, *_ in (trial.lead for trial in found):
            start = with_settings(start, name, **{kind: getattr(model.sensors[name], kind)})
        evidence = search_logs(Space(start, freedom, paces), problems, asked, None).conclude()
    evidence, sure, slight = kept(evidence), copies, list[Finding]()
    for trial in found:
        kind, name, *_ = trial.lead
        finding = fault_finding(kind, name, evidence.fit, given, [own for own in paces if own != name])
        (sure if trial.p < _SURE else slight).append(finding)
    uneven = screen.uneven_q(alpha * _UNEVEN_SHARE, alpha)
    return Rivals(
        evidence, tuple(sure), tuple(slight), uneven if uneven and uneven.interval[0] > tolerance else None
    )
