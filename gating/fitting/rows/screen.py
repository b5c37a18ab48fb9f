"""Score tests at the best Q and R: which sensor errors are worth a fit, and whether one Q serves throughout.

A row's score is the slope of its log-likelihood in one parameter. Under a right model the scores have mean 0
and are uncorrelated, whatever the noise's tails, so their own scatter is the yardstick.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from gating._base import time
from gating._base.arguments import Bools, Floats
from gating._base.printing import number, span
from gating.diagnostics.finding import Basis, Finding
from gating.filtering.engine import Engine
from gating.filtering.problem import Problem, engine_for
from gating.fitting import runs
from gating.fitting.extensions.extension import STEP, Lead, Pace, Probe, SensorError
from gating.fitting.space import Freedom, Space
from gating.models.model import Model
from gating.models.wander import Wander

_HEAD = 5
"""The first scored rows are not counted, so that a wrong prior is not taken for a sensor's error."""
_STRETCHES, _FEWEST = (8, 24, 72), 12
"""The lengths over which the need for Q is compared, in rows of each sensor, and the fewest stretches."""
_UNEVEN = 1.2
"""Stretches whose mean NIS may be within this factor are served by one Q."""


class Screen:
    """``model`` has the best Q and R, and ``paces`` names the sensors to test."""

    def __init__(self, problems: list[Problem], model: Model, freedom: Freedom, paces: Mapping[str, Pace]):
        model = model._with_margin(1.0)
        self._problems, self._model, self._paces = problems, model, paces
        self._engine = self._engine_for(model)
        self._engines = {model.state_names: self._engine}
        logs = [runs.filtered(problem, model)[0] for problem in problems]
        self.dof = np.concatenate([log.dof for log in logs])
        self.sensor = np.concatenate([problem.timeline.sensor for problem in problems])
        self._nis = np.concatenate([log.nis for log in logs])
        self._S = np.concatenate([np.diagonal(np.asarray(log.S), axis1=1, axis2=2) for log in logs])
        self._z = np.concatenate([problem.timeline.z for problem in problems])
        self._relative = len(paces) > 1 or bool(problems[0].timeline.u.shape[1])
        """Whether a sensor has anything to be compared with."""
        self.counted = np.concatenate(
            [self._settled(p, log.dof) for p, log in zip(problems, logs, strict=True)]
        )
        self._base = self._terms(model)
        space = Space(model, Freedom(freedom.Q, freedom.R), {})
        steps = STEP * np.eye(len(space.names))
        self._noise = {
            name: self._terms(space.model(step)) - self._base
            for name, step in zip(space.names, steps, strict=True)
        }

    def _engine_for(self, model: Model) -> Engine:
        """The model's own size is already compiled for. Another is not worth it for a few passes."""
        return engine_for(model, None, [own.timeline for own in self._problems], sized=model is self._model)

    def _settled(self, problem: Problem, dof: Any) -> Bools:
        """The rows that are scored at every delay."""
        t, scored = time.elapsed(problem.timeline.t, problem.timeline.t[0]), np.flatnonzero(dof)
        reach = max(pace.longest_delay for pace in self._paces.values()) * self._relative
        return np.asarray(t > (t[scored[:_HEAD][-1]] + reach if len(scored) else math.inf))

    def _terms(self, model: Model, engine: Engine | None = None) -> Floats:
        engine, found = engine or self._engine, []
        engine.load(model)
        for problem in self._problems:
            terms, weights = np.zeros((2, len(problem.timeline.z)))
            out = problem.output()._replace(terms=terms, outlier=weights)
            failed = problem.attempt(engine, problem.start(engine), out)[0]
            found.append(out.terms * (math.nan if failed else 1))
        return np.concatenate(found)[self.counted]

    def _efficient(self, scores: list[Floats], refit: bool = True) -> Floats:
        """As columns, without the part that Q and R can stand in for. All 0 if the filter failed."""
        own, noise = np.transpose(scores), np.transpose(list(self._noise.values()))
        if not (np.isfinite(own).all() and np.isfinite(noise).all()):
            return np.zeros_like(own)
        noise = noise / np.maximum(np.linalg.norm(noise, axis=0), 1e-300)
        return np.asarray(own - noise @ np.linalg.lstsq(noise, own)[0] if refit else own)

    def gain_of(self, name: str, wander: Wander) -> float:
        """What this wander would add to the log-likelihood with Q and R refitted, to second order."""
        scores = self._efficient([self._gains(name, wander=Wander(STEP * wander.std, wander.tau))]) / STEP**2
        return float(scores.sum() - (scores**2).sum() / 2)

    def _test(self, scores: list[Floats], refit: bool = True) -> tuple[float, float]:
        """χ² of what Q and R cannot stand in for, and the sign of the first score."""
        own = self._efficient(scores, refit)
        own = own * (abs(own).max(axis=0) > 1e-8)  # any less is rounding error
        return float((own @ np.linalg.lstsq(own, np.ones(len(own)))[0]).sum()), float(
            np.sign(own[:, 0].sum())
        )

    def _gains(self, name: str, **settings: Any) -> Floats:
        model = self._model._with_sensor(name, **settings)
        if (states := model.state_names) not in self._engines:
            self._engines[states] = self._engine_for(model)
        return self._terms(model, self._engines[states]) - self._base

    def _probe(self, name: str) -> Probe | None:
        sensor = self._model.sensors[name]
        m, rows = len(sensor.cov), (self.sensor == self._model._index(name)) & (self.dof > 0) & self.counted
        if rows.sum() < 2 * _FEWEST:
            return None
        std = np.sqrt([np.nanmedian(S) if np.isfinite(S).any() else 0.0 for S in self._S[rows, :m].T])
        size = np.maximum(abs(np.nan_to_num(self._z[rows, :m])).max(axis=0), std + 1e-300)
        return Probe(
            sensor, self._paces[name], std, size, self._relative, partial(self._gains, name), self._test
        )

    def leads(self, error: SensorError) -> dict[str, Lead]:
        """By sensor."""
        probes = {name: self._probe(name) for name in self._paces if error.suits(self._model, name)}
        return {name: lead for name, probe in probes.items() if probe and (lead := error.lead(probe))}

    def uneven_q(self, level: float, alpha: float) -> Finding | None:
        """Whether a stretch that wants more Q is followed by another, and more so than for any R.

        The correlation is of ranks, on which outliers have no hold.
        """
        scored = self.dof[self.counted] > 0
        found = []
        for length in (own * len(self._paces) for own in _STRETCHES):
            if (count := int(scored.sum()) // length) >= _FEWEST:
                for name, scores in self._noise.items():
                    sums = scores[scored][: count * length].reshape(count, length).sum(axis=1)
                    ranks = sums.argsort().argsort() - (count - 1) / 2
                    z = (
                        ranks[1:]
                        @ ranks[:-1]
                        / (ranks @ ranks)
                        * math.sqrt(count)
                        * bool(np.ptp(sums) > 1e-8)
                    )
                    found.append((z, name, length, ranks))
        if not found:
            return None
        z, name, length, ranks = max(found, key=lambda own: own[0])
        if name != "Q" or ndtr(-z) >= level / len(_STRETCHES):
            return None
        relative = self._nis[self.counted][scored] / self.dof[self.counted][scored]
        means = relative[: len(ranks) * length].reshape(-1, length).mean(axis=1)
        order = np.convolve(
            ranks, [1, 0, 1], "same"
        ).argsort()  # by its neighbours, so as not to flatter the ratio
        calm, rough = means[order[: len(order) // 2]], means[order[-(len(order) // 4) :]]
        if not calm.mean() > 0 < rough.mean():
            return None
        ratio = float(rough.mean() / calm.mean())
        error = math.sqrt(sum(own.var(ddof=1) / len(own) / own.mean() ** 2 for own in (calm, rough)))
        width = math.exp(ndtri(1 - alpha / 2) * error)
        if ratio / width < _UNEVEN:
            return None
        return Finding(
            "drift",
            None,
            None,
            ratio,
            interval := (ratio / width, ratio * width),
            f"The motion has calm stretches and rough ones. With the best Q, mean NIS is "
            f"{number(ratio)} times as high in the rough ones ({span(interval)}).",
            "Tune Q on the rough stretches alone, or let gating improve give the motion modes.",
            _basis=Basis.TUNED,
            _headline="no one Q fits the whole log",
        )
