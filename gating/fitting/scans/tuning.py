"""Tune on scans, in which nobody knows which detection is whose."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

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
from gating.fitting import budget
from gating.fitting.evidence import Evidence, model_warning
from gating.fitting.extensions.extension import Pace
from gating.fitting.fit import Fit
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Objective, Optimum
from gating.fitting.objectives import clutter
from gating.fitting.objectives.scans import MOST_LOOKS, SceneLikelihood
from gating.fitting.optimiser import approach, survey
from gating.fitting.parameters import Parameter
from gating.fitting.rows.stated import Stated
from gating.fitting.rows.tuning import Asked
from gating.fitting.scans.handover import Scene, Settings
from gating.fitting.scans.registration import LADDER, check_anchored, first_offsets
from gating.fitting.scans.reports import gather_reports
from gating.fitting.space import Freedom, Space
from gating.fitting.whiteness import FEWEST_ROWS
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.tracking.sensing import sensing_of

_CROWDED, _ROUNDS, _FEWEST = 1.5, 8, 20
_STEPS, _ENOUGH = 12, 0.02
_SETTLED = 0.5  # the gain in log-likelihood from a move of one standard error
_MERGING = 2.5
"""The likelihood merges the ways to associate a scan, and so understates the variance of a fit, by this share for
each false detection in a gate."""


class Scans(NamedTuple):
    scene: Scene
    prior: Gaussian | None
    """Of the only target. The tracker's birth is then that too."""
    t0: Any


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
        else:
            likelihood.discover(theta, given.scene.own["birth"])
        if likelihood.objective()(theta) > _FEWEST:
            return np.asarray(theta)
    raise GatingError(
        "No target can be followed through these scans. Check that birth covers the targets' speeds, or that "
        "prior is where the target starts, and that there are some tens of scans. If targets report one at a time, "
        "give max_coast (on the command line, --max-coast)."
    )


def _near(objective: Objective, theta: Floats) -> Optimum:
    """By scoring steps alone, since the surface is too rough for a line search to gain more."""
    return approach(objective, theta, _STEPS, _ENOUGH)


def _far(objective: Objective, theta: Floats) -> Optimum:
    return _near(objective, survey(objective, theta).theta)


def _fit(likelihood: SceneLikelihood, given: Scans, start: Floats) -> tuple[Optimum, Floats]:
    """Find targets, clutter and noise in turn, until the noise stays put."""
    theta = _first_targets(likelihood, given, start)
    for round_ in range(_ROUNDS):
        if round_ and given.prior is None:
            likelihood.discover(theta, given.scene.own["birth"])
        optimum = likelihood.fit(_near if round_ > 1 else _far, theta)
        gain = optimum.log_likelihood - likelihood.objective()(theta)
        if (round_ and gain < _SETTLED) or budget.spent():
            return replace(optimum, converged=not budget.spent()), likelihood.tally(optimum.theta)
        theta = optimum.theta
    return replace(optimum, converged=False), likelihood.tally(theta)


def _sensing_parameters(likelihood: SceneLikelihood, tally: Floats, alpha: float) -> dict[str, Parameter]:
    found, z = {}, float(ndtri(1 - alpha / 2))
    for i, name in enumerate(likelihood.space.start.sensors):
        looks, detections, in_window = (round(count) for count in tally[i, :3])
        if looks > 1:
            pd, density = float(likelihood.scene.detection[i]), float(likelihood.scene.density[i])
            found[f"Pd[{name}]"] = Parameter(
                pd, share_interval(round(pd * looks), looks, alpha), "probability"
            )
            count = max(in_window - detections, 0.5)
            low, high = (density * max(1 + sign * z / (2 * math.sqrt(count)), 0) ** 2 for sign in (-1, 1))
            found[f"clutter[{name}]"] = Parameter(density, (low, high), "density")
    return found


def judged(tracking: Any, alpha: float, tolerance: float = 1.0) -> Verdict:
    verdict = check(tracking, alpha=alpha, tolerance=tolerance)
    return replace(verdict, notes=tuple(without(verdict.notes, {About.SCANS})))  # they recommend this fit


def reaches(scene: Scene) -> dict[str, Parameter]:
    return {f"max_range[{own.sensor}]": Parameter(own.size, own.interval, "distance") for own in scene.blind}


def _scored(settings: Settings, likelihood: SceneLikelihood) -> Settings:
    """With the fitted Pd and clutter."""
    found = {"detection_probability": likelihood.scene.detection, "clutter_density": likelihood.scene.density}
    names = settings["model"].sensors
    return settings | {
        key: {name: float(f"{value:.4g}") for name, value in zip(names, own, strict=True)}
        for key, own in found.items()
    }


def _before(scene: Scene, alpha: float, tolerance: float) -> Verdict:
    """A blind sensor may keep the user's tracker from ever confirming the tracks that would show it."""
    log = scene.before.innovations
    sources = (
        replace(own, signs=(*own.signs, *(each for each in scene.blind if each.sensor == own.name)))
        for own in log._sources
    )
    return replace(judged(replace(log, _sources=tuple(sources)), alpha, tolerance), _subject=scene.before)


def gather_scans(space: Space, given: Scans, asked: Asked, white: bool) -> Evidence:
    """The fit, with the tracker to hand over."""
    scene, settings = given.scene, given.scene.reaching
    if given.prior is None:
        check_anchored(space)
    theta = first_offsets(space, scene.scans, settings)
    if settings["max_coast"] is None:
        evidence, settings = _among_clutter(space, given, theta, asked, white)
    elif given.prior is None:
        evidence = gather_reports(space, scene.scans, settings, theta, asked, white)
    else:
        raise GatingError("max_coast is for the reports of several targets, so give birth= and no prior=.")
    fit = evidence.fit
    return replace(
        evidence,
        fit=replace(
            fit,
            parameters={**fit.parameters, **reaches(scene)},
            _before=partial(_before, scene, asked.alpha, asked.tolerance),
            tracks=scene.hand_over(settings | {"model": fit.model})[0],
        ),
    )


def _among_clutter(
    space: Space, given: Scans, theta: Floats, asked: Asked, white: bool
) -> tuple[Evidence, Settings]:
    (_, _, alpha, tolerance, advance), scene = asked, given.scene
    settings, stated = scene.reaching, Stated.by(space.given, ())
    sensing = sensing_of(space.start, view=settings["field_of_view"], reach=settings["max_range"])
    likelihood = SceneLikelihood(space, scene.scans, sensing, given.t0, advance)
    optimum, tally = _fit(likelihood, given, theta)

    @cache
    def verdict_on(model: Model) -> Verdict:
        tracking = scene.run(_scored(settings, likelihood) | {"model": model})
        return judged(tracking, alpha * MODEL_SHARE, tolerance)

    # Clutter leaves many a tracker's verdict inconclusive, so here it is enough that nothing is found.
    plain = space.model(optimum.theta)
    is_white = plain.margin == 1 and tally[:, 1].sum() >= FEWEST_ROWS and not verdict_on(plain).findings
    margin_for = None
    if not (white or is_white):
        margin_for = stated.margin if space.takes_margin else None
        space = likelihood.space = space.above(stated.floors(space.start, whole=margin_for is None))
        if (optimum.theta < space.bounds[:, 0]).any():
            optimum, tally = _fit(likelihood, given, np.clip(optimum.theta, *space.bounds.T))
    crowding, company = likelihood.crowding(tally)
    objective, exact = likelihood.objective(), np.zeros(len(space.names), bool)
    uncertainty = Uncertainty.at(objective, optimum, space.is_variance, misfit=False).widened(
        1 + _MERGING * min(crowding, 1)
    )
    model, parameters, warnings = space.described(uncertainty, exact, alpha, margin_for)
    lacking = None
    if company:
        lacking = Doubt(
            "targets seem to share detections", "They may be too close, or a sensor needs a field_of_view."
        )
    elif min(crowding, crowding * likelihood.gate_ratio(space.origin, tally)) > _CROWDED:
        held = f"A gate holds {number(crowding, 2)} false detections, and the method is proven up to {_CROWDED:g}."
        lacking = Doubt("the clutter is too dense to judge the filter", held)
    warnings += [f"Do not trust this fit: {lacking.headline}. {lacking.note}"] if lacking else []
    if (likelihood.targets[:, clutter.END] - likelihood.targets[:, clutter.SCORED]).sum() >= MOST_LOOKS:
        warnings.append(f"Only the first {len(likelihood.targets):,} targets were used, which is plenty.")
    after = verdict_on(model)
    parameters |= _sensing_parameters(likelihood, tally, alpha)
    warnings += model_warning(after, space)
    fit = Fit(
        model,
        parameters,
        optimum.log_likelihood,
        tuple(warnings),
        (),
        lambda: after,
        after,
        None,
        alpha,
        (objective, optimum, space),
        _is_white=lambda _: bool(is_white),
    )
    return Evidence(fit, space, uncertainty, exact, lacking, True), _scored(settings, likelihood)
