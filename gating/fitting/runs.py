"""The logs that a fit is given: one or several, whole or in part."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Bools
from gating.controls import Controls
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting.extensions.extension import Pace
from gating.fitting.fit import Outlier
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.innovations import Innovations
from gating.measurements import Measurements
from gating.models.model import Model

_VAGUE = 100
"""The variance of a state that the prior lacks, over that of the state that it is the rate of, per step²."""


def _is_a_log(item: Any, width: int) -> bool:
    if isinstance(item, Measurements | Mapping):
        return True
    try:
        return np.size(item) > width and (width == 1 or np.ndim(item) > 1)
    except ValueError:
        return False


def _is_a_scalar(item: Any) -> bool:
    return not isinstance(item, Controls) and not np.ndim(item)


def problems_of(
    model: Model, z: Any, t: Any, u: Any, prior: Any, t0: Any, gate: Gate | None
) -> list[Problem]:
    """A list of logs is that many runs. Each other argument is then a list too, or one for all."""
    width = max(len(sensor.cov) for sensor in model.sensors.values())
    if not (isinstance(z, list | tuple) and len(z) and _is_a_log(z[0], width)):
        return [Problem.of(model, z, t, u, prior, t0, gate)]

    def each(value: Any, name: str, nested: bool) -> Any:
        if not isinstance(value, list | tuple) or (nested and len(value) and _is_a_scalar(value[0])):
            return [value] * len(z)
        if len(value) != len(z):
            raise GatingError(f"z holds {len(z)} runs, but {name} holds {len(value)}.")
        return value

    given = (each(t, "t", True), each(u, "u", True), each(prior, "prior", False), each(t0, "t0", False))
    problems = []
    for index, (log, times, controls, start, when) in enumerate(zip(z, *given, strict=True)):
        try:
            problems.append(Problem.of(model, log, times, controls, start, when, gate))
        except GatingError as error:
            raise GatingError(f"Run {index}: {error}") from None
    return problems


def tail(problem: Problem, share: float) -> Bools:
    """The last share of a log's rows."""
    count = len(problem.timeline.z)
    return np.arange(count) >= count - math.floor(count * share)


def head(problem: Problem, count: int) -> Problem:
    """The first rows of a log, as a log of their own."""
    line = problem.timeline
    if count >= len(line.z):
        return problem
    steps = int(np.argmax(line.index == count - 1)) + 1 if len(line.index) else count
    cut = {key: getattr(line, key)[:steps] for key in ("dt", "u", "index", "split")}
    for key in ("t", "sensor", "z", "noise", "args", "lines", "given", "controls"):
        if isinstance(rows := getattr(line, key), np.ndarray):
            cut[key] = rows[:count]
    return replace(problem, timeline=replace(line, **cut))


def without(problem: Problem, rows: Bools) -> Problem:
    line = problem.timeline
    return (
        replace(problem, timeline=replace(line, z=np.where(rows[:, None], np.nan, line.z)))
        if rows.any()
        else problem
    )


def under(problem: Problem, model: Model) -> Problem:
    """The same rows under another model. The prior carries over by name, and is vague about new states."""
    old, new, prior = problem.model.state_names, model.state_names, problem.prior
    if prior is not None and old[: len(prior.mean)] != new[: max(len(prior.mean), model.motion._size)]:
        motion, dt, old = model.motion, problem.timeline.dt, old[: len(prior.mean)]
        step = float(np.median(dt[dt > 0])) if dt.any() else 1.0
        here, there = np.transpose(
            [(i, old.index(own)) for i, own in enumerate(new[: motion._size]) if own in old]
        )
        mean, cov = np.zeros(motion._size), np.zeros((motion._size, motion._size))
        mean[here], cov[np.ix_(here, here)] = prior.mean[there], prior.cov[np.ix_(there, there)]
        for state, rate in enumerate(motion._rates()):
            if rate >= 0 and rate not in here:
                cov[rate, rate] = _VAGUE * cov[state, state] / step**2
        for state, std in motion._vague_states(step).items():
            cov[state, state] = cov[state, state] if state in here else std**2
        prior = Gaussian(mean, cov)
    return replace(problem, model=model, prior=prior)


def filtered(problem: Problem, model: Model) -> tuple[Innovations, tuple[str, ...]]:
    """The log of the same rows under another model's noise, and its notes."""
    problem = replace(problem, model=model)
    _, notes = problem.run(engine := problem.engine(), out := problem.output(log=True))
    return problem.log(engine, out), notes


def named(problems: list[Problem], outliers: list[Bools]) -> tuple[Outlier, ...]:
    return tuple(
        Outlier(
            run,
            line.names[line.sensor[k]],
            int(k if line.given is None else line.given[k]),
            None if line.lines is None else int(line.lines[k]),
            line.t[k] if time.is_date(line.t) else float(line.t[k]),
        )
        for run, (line, rows) in enumerate(zip((p.timeline for p in problems), outliers, strict=True))
        for k in np.flatnonzero(rows).tolist()
    )


def are_scans(z: Any) -> bool:
    """Whether ``z`` is a list of ``(t, detections)``, and not of rows or of runs."""
    first = z[0] if isinstance(z, list | tuple) and len(z) else None
    if not isinstance(first, tuple | list) or len(first) not in (2, 3, 4):
        return False
    return isinstance(first[1], list | tuple | np.ndarray) and not isinstance(
        first[0], list | tuple | np.ndarray
    )


def paces(problems: list[Problem]) -> dict[str, Pace]:
    """Of each sensor that has rows at two times or more."""
    found = {}
    for index, name in enumerate(problems[0].timeline.names):
        stamps = (own.timeline.t[own.timeline.sensor == index] for own in problems)
        gaps = [time.elapsed(t[1:], t[:-1]) for t in stamps]
        if (every := np.concatenate(gaps)).any():
            found[name] = Pace(float(np.median(every[every > 0])), float(max(own.sum() for own in gaps)))
    return found
