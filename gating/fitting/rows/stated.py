"""A sensor's stated accuracy, of which a fit with no reference gives up nothing.

Slow error passes for motion, so the likelihood finds only the scatter from row to row. Its gains are good, and its
covariances far too small. One factor on Q and R, the margin, keeps the gains and covers the stated variance.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gating._base.arguments import Floats
from gating.diagnostics.rejections import LOCKOUT
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.rows.slow_error import unclaimed_variance
from gating.fitting.whiteness import FLOOR
from gating.gate import RECOVERY, USUAL_GATE, Gate
from gating.models.model import Model

_WIDER = (1.0, 1.5, 2.0, 3.0)
"""The factors on a margin that are tried in turn, where a textbook gate would lock the filter out."""


def variances(problems: Sequence[Problem], model: Model, name: str) -> Floats:
    """Of each of a sensor's components: its own, or the median of those that its rows carry."""
    sensor, index = model.sensors[name], model._index(name)
    width, lines = len(sensor.cov), [own.timeline for own in problems]
    roots = [line.noise[line.sensor == index, :width] for line in lines if name in line.with_own_noise()]
    if not roots:
        return np.array(sensor.cov.diagonal())
    return np.asarray(np.nanmedian((np.concatenate(roots) ** 2).sum(axis=2), axis=0) * sensor.row_scale)


def stated_by_rows(problems: Sequence[Problem]) -> dict[str, Floats]:
    """For each sensor whose rows carry variances, their medians before any `row_scale`."""
    model, names = problems[0].model, {name for own in problems for name in own.timeline.with_own_noise()}
    return {name: variances(problems, model, name) / model.sensors[name].row_scale for name in sorted(names)}


def _level(model: Model) -> float:
    """The factor on R over any modes, as a geometric mean, which no rare mode can lift."""
    motion = model.motion
    return float(np.exp(motion.share @ np.log(motion.sensor_scale))) if motion._mode_count > 1 else 1.0


def scatter(problems: Sequence[Problem], model: Model, name: str) -> Floats:
    """A sensor's white variances with no margin."""
    return np.asarray(variances(problems, model, name) * _level(model) / model.margin)


def _wander(model: Model, name: str) -> Floats:
    wander = model.sensors[name].wander
    return np.asarray(np.square(wander.std if wander else 0.0) / model.margin)


def _over(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.zeros(len(below)), where=below > 0))


@dataclass(frozen=True, eq=False)
class Stated:
    """By sensor, each component's whole variance, and the least of it that a fit may call scatter or wander."""

    problems: Sequence[Problem]
    totals: Mapping[str, Floats]
    least: Mapping[str, Floats]

    @classmethod
    def by(cls, model: Model, problems: Sequence[Problem]) -> Stated:
        """A model with a margin states the slow variance that would give that margin, so margins do not pile up."""
        white = {name: scatter(problems, model, name) for name in model.sensors}
        known = {name: own + _wander(model, name) for name, own in white.items()}
        if model.margin == 1:
            return cls(problems, known, {name: FLOOR * own for name, own in known.items()})
        ratios = {name: _over(known[name], own) for name, own in white.items()}
        slow = (model.margin - 1) / max(_unclaimed(problems, model, ratios), 1.0)
        return cls(problems, {name: (1 + slow) * own for name, own in known.items()}, known)

    def floors(self, model: Model, whole: bool = False) -> dict[str, Floats]:
        """The least factor on each of this model's R. With ``whole``, no margin will make up the rest."""
        level = min(_level(model), 1.0)  # under a floor, no mode's R is below the first's
        return {
            name: level * _over((own - _wander(model, name)).clip(0), scatter(self.problems, model, name))
            for name, own in (self.totals if whole and model.margin == 1 else self.least).items()
        }

    def margin(self, model: Model) -> float:
        """What this model's scatter needs, to cover the rest of the stated variance and to keep its track."""
        white = {name: scatter(self.problems, model, name) for name in self.totals}
        known = {name: own + _wander(model, name) for name, own in white.items()}
        slow = {name: (self.totals[name] - own).clip(0) for name, own in known.items()}
        margin = 1.0
        if (most := max(_over(slow[name], own).max() for name, own in known.items())) > 1e-6:
            ratios = {name: _over(slow[name], own) for name, own in white.items()}
            margin += max(_unclaimed(self.problems, model, ratios), most)
        ladder = (float(f"{margin * step:.4g}") for step in _WIDER)
        return next(
            (own for own in ladder if not self._locks_out(model._with_margin(own))), float(f"{margin:.4g}")
        )

    def _locks_out(self, model: Model) -> bool:
        """Whether a textbook gate, which only coasts, rejects far more rows than one that can recover."""

        def rejected(gate: Gate) -> int:
            logs = (
                runs.filtered(replace(runs.under(own, model), gate=gate), model)[0] for own in self.problems
            )
            return sum(int(log.rejected.sum()) for log in logs)

        coasting = rejected(Gate(USUAL_GATE, "coast"))
        return coasting > LOCKOUT and coasting > LOCKOUT + 2 * rejected(
            Gate(USUAL_GATE, recover_after=RECOVERY)
        )

    def is_unsafe(self, model: Model) -> bool:
        """Whether the model needs a margin, if its errors are not white."""
        return self.is_cut(model) or self._locks_out(model)

    def is_cut(self, model: Model, names: Sequence[str] = ()) -> bool:
        """Whether the model accounts for less than the stated variance of any of these sensors, or of any at all."""
        return any(
            (
                scatter(self.problems, model, name) + _wander(model, name) < self.totals[name] * (1 - 1e-6)
            ).any()
            for name in names or self.totals
        )


def _unclaimed(problems: Sequence[Problem], model: Model, ratios: Mapping[str, Floats]) -> float:
    return unclaimed_variance(problems, model._with_margin(1.0), ratios) if problems else 0.0
