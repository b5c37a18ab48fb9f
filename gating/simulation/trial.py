"""One run of a study, reduced to figures whose size does not depend on the number of detections."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gating._base.arguments import Floats, collected
from gating.diagnostics import Verdict, check
from gating.diagnostics.sample import sample_of
from gating.errors import GatingWarning
from gating.filtering import Run
from gating.innovations import Innovations
from gating.metrics import Evaluation, _scans_of, evaluate
from gating.simulation.honesty import with_truth
from gating.simulation.scenario import Scenario
from gating.simulation.simulation import Simulation
from gating.simulation.sweeps import Setting, of_world
from gating.tracking.results import Tracking


@dataclass(frozen=True, eq=False)
class Trial:
    summary: dict[str, float]
    steps: Floats
    """By scan: the sum and the count of GOSPA, of NEES and of NIS."""
    limits: Floats
    """By scan: the degrees of freedom of NIS, and the gate's threshold."""
    outcome: str | None
    as_expected: bool | None


def _estimates(result: Any, simulation: Simulation) -> list[tuple[Any, ...]]:
    """Each scan's tracks, from whatever a tracker returned. States of wander are left out."""
    moments, names = simulation._moments, list(simulation._model.state_names)
    if isinstance(result, Tracking | Run):
        own = (result._model if isinstance(result, Tracking) else result.model).state_names
        k = [own.index(name) for name in simulation._model.motion._state_names() if name in own]
    if isinstance(result, Tracking):
        return [(r.track, r.x[:, k], None if r.P is None else r.P[:, k][:, :, k]) for r in result._records]
    if isinstance(result, Run):
        seen = np.isfinite(result.P[:, 0, 0])
        return [
            ([0], x[None, k], P[np.ix_(k, k)][None]) if on else ([], [])
            for x, P, on in zip(result.x, result.P, seen, strict=True)
        ]
    if not hasattr(result, "columns"):
        return collected(result)
    return _scans_of(result, [moment.t for moment in moments], names[: simulation._model.motion._axes])


def _on_the_same_turn(tracks: tuple[Any, ...], truth: Floats, motion: Any) -> tuple[Any, ...]:
    """A scan's tracks, each with its angles within half a turn of the nearest target's."""
    names, states, *rest = tracks
    x, angles, axes = np.array(states, float), list(motion._angles()), motion._axes
    if not len(truth) or x.shape[1:] != truth.shape[1:]:
        return tracks
    nearest = truth[np.linalg.norm(x[:, None, :axes] - truth[:, :axes], axis=2).argmin(axis=1)][:, angles]
    x[:, angles] = nearest + np.angle(np.exp(1j * (x[:, angles] - nearest)))
    return (names, x, *rest)


def _taken(simulation: Simulation, result: Any) -> list[int]:
    """The scans that a result covers, in its order. One that came too late is not among them."""
    moments = simulation._moments
    if not (isinstance(result, Tracking) and result.late):
        return list(range(len(moments)))
    numbers, names = {(m.t, m.sensor): k for k, m in enumerate(moments)}, list(result._model.sensors)
    only = moments[0].sensor if len(simulation._model.sensors) == 1 else None
    return [numbers[own.t, only or names[own.sensor]] for own in result._records]


def _covered(simulation: Simulation, result: Any) -> Simulation:
    return replace(simulation, _moments=tuple(simulation._moments[k] for k in _taken(simulation, result)))


def judged(scenario: Scenario, simulation: Simulation, result: Any, scores: Evaluation) -> Verdict:
    """With the truth counted in."""
    return with_truth(
        scenario._verdict(simulation, result),
        _covered(simulation, result),
        scores,
        len(_shared(scenario, simulation)),
    )


def _shared(scenario: Scenario, simulation: Simulation) -> list[int]:
    """The true states that the filter has too."""
    names = scenario.model.motion._state_names()
    return [k for k, name in enumerate(simulation._model.motion._state_names()) if name in names]


def evaluated(scenario: Scenario, simulation: Simulation, result: Any) -> Evaluation:
    metrics, simulation = scenario._spec.metrics, _covered(simulation, result)
    tracks, motion = _estimates(result, simulation), simulation._model.motion
    if motion._angles() and len(tracks) == len(simulation._moments):
        tracks = [
            _on_the_same_turn(own, m.states, motion)
            for own, m in zip(tracks, simulation._moments, strict=True)
        ]
    shared = _shared(scenario, simulation)
    truth = [(names, states[:, shared]) for names, states in simulation.truth]
    return evaluate(truth, tracks, metrics.cutoff, metrics.order, scenario.model.motion._axes)


def figures(scenario: Scenario, evaluation: Evaluation, result: Any) -> dict[str, float]:
    """The metrics and, where the scenario's scans can be late, how many were left out."""
    tracker = scenario._spec.tracker
    counts = isinstance(result, Tracking) and tracker is not None and tracker.max_delay is not None
    return {**evaluation.summary, **({"late": result.late} if counts else {})}


def _nis_by_scan(log: Innovations | None, simulation: Simulation) -> Floats:
    """The sum and the count of the values that a test may use, their degrees of freedom and their threshold."""
    moments = simulation._moments
    found = np.zeros((len(moments), 4))
    for name in () if log is None else set(log.sensors) & set(simulation._model.sensors):
        assert log is not None
        sample, own = sample_of(log[name]), np.flatnonzero([moment.sensor == name for moment in moments])
        t, m = np.array([moments[k].t for k in own.tolist()]), len(simulation._model.sensors[name].cov)
        rows = sample.kept & np.isin(sample.log.t, t)
        scan = own[np.searchsorted(t, sample.log.t[rows])]
        np.add.at(found[:, :2], scan, np.column_stack([sample.nis[rows], np.ones(len(scan))]))
        found[own, 2:] = m, np.inf if sample.gate is None else sample.gate.threshold(m)
    return found


def _trial(setting: Setting, simulation: Simulation, tracker: Callable[..., Any] | None) -> Trial:
    scenario = setting.scenario
    own = {key: value for key, value in setting.values.items() if not of_world(key)}
    result = scenario.run(simulation) if tracker is None else tracker(simulation.scans, **own)
    evaluation, log = evaluated(scenario, simulation, result), getattr(result, "innovations", None)
    verdict: Verdict | None = None
    if log is not None:
        verdict = judged(scenario, simulation, result, evaluation) if tracker is None else check(log)
    nis = _nis_by_scan(log, simulation)
    steps, summary = np.pad(nis[:, :2], ((0, 0), (4, 0))), figures(scenario, evaluation, result)
    steps[_taken(simulation, result), :4] = np.column_stack(
        [evaluation.gospa, np.ones(len(evaluation.gospa)), evaluation.nees_total, evaluation.matched]
    )
    if verdict is None:
        return Trial(summary, steps, nis[:, 2:], None, None)
    outcome = verdict.findings[0].cause if verdict.findings else verdict.status
    return Trial(summary, steps, nis[:, 2:], outcome, scenario._as_expected(verdict))


def attempt(settings: list[Setting], tracker: Callable[..., Any] | None, seed: int) -> list[Trial | str]:
    """Every setting with the same seed. An error becomes its message, and spoils nothing else."""
    results: list[Trial | str] = []
    world = None
    for setting in settings:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", GatingWarning)
                # A user's tracker may change the scans, so it gets its own.
                if setting.world is not world or tracker is not None or isinstance(results[-1], str):
                    simulation, world = setting.world.simulate(seed), setting.world
                results.append(_trial(setting, simulation, tracker))
        except Exception as error:
            results.append(f"{type(error).__name__}: {error}")
    return results
