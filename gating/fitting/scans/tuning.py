"""Tune on scans, in which nobody knows which detection is whose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from gating._base.arguments import Floats
from gating._base.notes import About, without
from gating._base.printing import number
from gating.diagnostics import Verdict, check
from gating.diagnostics.finding import Doubt
from gating.diagnostics.rejections import share_interval
from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.engine import check_state
from gating.fitting import budget
from gating.fitting.evidence import Evidence, model_warning
from gating.fitting.extensions.extension import Pace
from gating.fitting.fit import Fit
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Optimum
from gating.fitting.objectives import clutter
from gating.fitting.objectives.scans import MOST_LOOKS, SceneLikelihood
from gating.fitting.optimiser import climb, maximise
from gating.fitting.parameters import Parameter
from gating.fitting.rows.stated import Stated
from gating.fitting.rows.tuning import Asked
from gating.fitting.rows.white import FEWEST_ROWS
from gating.fitting.scans.registration import LADDER, check_anchored, first_offsets
from gating.fitting.scans.reports import gather_reports
from gating.fitting.space import Freedom, Space
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.tracking import Tracker
from gating.tracking.sensing import sensing_of

_CROWDED, _ROUNDS, _FEWEST = 0.4, 8, 20
_MERGING = 2.5
"""The likelihood merges the ways to associate a scan, and so understates the variance of a fit, by this share for
each false detection in a gate."""
_CROWDED_AFTER = 0.5
"""False alarms depend on the gates of the model under test, so those of a noisier fit may hold this many."""


@dataclass(frozen=True, eq=False)
class Scans:
    scans: Sequence[Any]
    birth: Gaussian | None
    prior: Gaussian | None
    t0: Any
    view: Any
    gate: Gate | None
    max_coast: float | None = None
    confirm_within: float | None = None

    def tracker(self, birth: Gaussian) -> dict[str, Any]:
        """The settings of a `Tracker` for them."""
        life = {"max_coast": self.max_coast, "confirm_within": self.confirm_within}
        return {"birth": birth, "gate": self.gate or 0.99, "field_of_view": self.view, **life}


def space_of(model: Model, freedom: Freedom) -> Space:
    """Of a sensor's errors, only its offset can be free."""
    free = [freedom.free] if isinstance(freedom.free, str) else list(freedom.free)
    for item in free:
        if str(item).partition("[")[0] != "offset":
            raise GatingError(f"A fit on scans takes only a sensor's offset in free, and not {item!r}.")
    any_pace = dict.fromkeys(model.sensors, Pace(1.0, 1.0))  # an offset does not depend on it
    return Space(model, freedom._replace(free=free), any_pace)


def _first_targets(likelihood: SceneLikelihood, given: Scans, start: Floats) -> Floats:
    """Scale all the noise up and down until some target can be followed."""
    for step in LADDER:
        theta = np.clip(start + step * likelihood.space.is_variance, *likelihood.space.bounds.T)
        if given.prior is not None:
            likelihood.start_from(given.prior)
        elif given.birth is not None:
            likelihood.discover(theta, given.birth)
        if likelihood.objective()(theta) > _FEWEST:
            return np.asarray(theta)
    raise GatingError(
        "No target can be followed through these scans. Check that birth covers the targets' speeds, or that "
        "prior is where the target starts, and that there are some tens of scans. If targets report one at a time, "
        "give max_coast (on the command line, --max-coast)."
    )


def _fit(likelihood: SceneLikelihood, given: Scans, start: Floats) -> tuple[Optimum, Floats]:
    """Find targets, clutter and noise in turn, until the noise stays put."""
    theta, variances = _first_targets(likelihood, given, start), likelihood.space.is_variance
    for round_ in range(_ROUNDS):
        if round_ and given.prior is None and given.birth is not None:
            likelihood.discover(theta, given.birth)
        tally = likelihood.settle(theta)
        optimum = (climb if round_ > 1 else maximise)(likelihood.objective(), theta)
        top, moved = theta[variances].max(initial=-math.inf), abs(optimum.theta - theta)
        moved[variances] = abs(np.exp(optimum.theta[variances] - top) - np.exp(theta[variances] - top))
        if (round_ and moved.max() < 0.03) or budget.spent():
            return optimum, tally
        theta = optimum.theta
    return replace(optimum, converged=False), tally


def _sensing_parameters(likelihood: SceneLikelihood, tally: Floats, alpha: float) -> dict[str, Parameter]:
    found, z = {}, float(ndtri(1 - alpha / 2))
    for i, name in enumerate(likelihood.space.start.sensors):
        looks, detections, in_window = (round(count) for count in tally[i, :3])
        if looks > 1:
            pd, density = float(likelihood.scene.detection[i]), float(likelihood.scene.density[i])
            found[f"Pd[{name}]"] = Parameter(
                pd, share_interval(min(detections, looks), looks, alpha), "probability"
            )
            count = max(in_window - detections, 0.5)
            low, high = (density * max(1 + sign * z / (2 * math.sqrt(count)), 0) ** 2 for sign in (-1, 1))
            found[f"clutter[{name}]"] = Parameter(density, (low, high), "density")
    return found


def _tracked(
    given: Scans, birth: Gaussian, tolerance: float, model: Model, alpha: float, **sensing: Any
) -> Verdict:
    tracker = Tracker(model, **given.tracker(birth), **sensing)
    verdict = check(tracker.run(given.scans), alpha=alpha, tolerance=tolerance)
    return replace(verdict, notes=tuple(without(verdict.notes, {About.SCANS})))  # they recommend this fit


def gather_scans(space: Space, given: Scans, asked: Asked, white: bool) -> Evidence:
    _, _, alpha, tolerance, advance = asked
    start = given.birth if given.prior is None else given.prior
    if start is None or (given.birth is not None and given.prior is not None):
        raise GatingError("Scans need either birth=, as a Tracker does, or prior=, for a single target.")

    check_state(space.start, start, "birth" if given.prior is None else "prior")
    tracked = partial(_tracked, given, start, tolerance)
    before = partial(tracked, space.start, alpha)
    if given.prior is None:
        check_anchored(space)
    theta = first_offsets(space, given.scans, given.tracker(start))
    if given.max_coast is not None:
        if given.birth is None:
            raise GatingError(
                "max_coast is for the reports of several targets, so give birth= and no prior=."
            )
        found = gather_reports(space, given.scans, given.tracker(start), theta, asked, white)
        return replace(found, fit=replace(found.fit, _before=before))
    likelihood = SceneLikelihood(
        space, given.scans, sensing_of(space.start, view=given.view), given.t0, advance
    )
    optimum, tally = _fit(likelihood, given, theta)
    crowding, company = likelihood.crowding(tally)
    objective, exact = likelihood.objective(), np.zeros(len(space.names), bool)
    uncertainty = Uncertainty.at(objective, optimum, space.is_variance, misfit=False).widened(
        1 + _MERGING * min(crowding, 1)
    )
    scene = likelihood.scene
    sensing = {
        "detection_probability": dict(zip(space.start.sensors, scene.detection, strict=True)),
        "clutter_density": dict(zip(space.start.sensors, scene.density, strict=True)),
    }
    judged = cache(partial(tracked, alpha=alpha * MODEL_SHARE, **sensing))
    stated = Stated.by(space.given, ())

    def is_white(model: Model) -> bool:
        """Clutter leaves many a tracker's verdict inconclusive, so here it is enough that nothing is found."""
        return model.margin == 1 and tally[:, 1].sum() >= FEWEST_ROWS and not judged(model).findings

    def margin_for(model: Model) -> float:
        return 1.0 if white or is_white(model) else stated.margin(model)

    model, parameters, warnings = space.described(uncertainty, exact, alpha, margin_for)
    lacking = None
    if company:
        lacking = Doubt(
            "targets seem to share detections", "They may be too close, or a sensor needs a field_of_view."
        )
    elif crowding > _CROWDED:
        held = f"A gate holds {number(crowding, 2)} false detections, and the method is proven up to {_CROWDED:g}."
        lacking = Doubt("the clutter is too dense to judge the filter", held)
    borderline = not company and _CROWDED < crowding <= _CROWDED_AFTER
    if lacking and borderline and crowding * likelihood.gate_ratio(space.origin, tally) <= _CROWDED:
        warnings, lacking = [*warnings, f"The fit may be rough. {lacking.note}"], None
    warnings += [f"Do not trust this fit: {lacking.headline}. {lacking.note}"] if lacking else []
    if (likelihood.targets[:, clutter.END] - likelihood.targets[:, clutter.SCORED]).sum() >= MOST_LOOKS:
        warnings.append(f"Only the first {len(likelihood.targets):,} targets were used, which is plenty.")
    after = judged(model)
    parameters |= _sensing_parameters(likelihood, tally, alpha)
    warnings += model_warning(after, space)
    fit = Fit(
        model,
        parameters,
        optimum.log_likelihood,
        tuple(warnings),
        (),
        before,
        after,
        None,
        alpha,
        (objective, optimum, space),
        _is_white=lambda _: is_white(model),
    )
    return Evidence(fit, space, uncertainty, exact, lacking, among_clutter=True)
