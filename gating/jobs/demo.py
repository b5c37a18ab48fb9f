"""A tour on simulated data."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from gating._base.progress import doing
from gating.diagnostics import check
from gating.filtering import estimate
from gating.fitting import diagnose, improve, tune
from gating.gaussian import Gaussian
from gating.jobs.identities import score, summary
from gating.jobs.sketch import draw
from gating.models import Model
from gating.models.motions.constant_velocity import ConstantVelocity
from gating.models.sensors.position import Position
from gating.presenting import fits
from gating.presenting.results import pages_of
from gating.presenting.runs import Scene
from gating.presenting.summary import Summary, printed
from gating.simulation.scenario import load_scenario

_NEXT = """Next, your own file with columns t, x and y: gating tune DATA.csv --std 3 --out model.toml
If that finds the model at fault: gating improve DATA.csv --std 3 --out model.toml"""


def demo() -> Summary:
    data, first, tracked, simulation = _tracking()
    (story, second), (regimes, third) = _tuning(), _improving()
    pages = {
        "Three targets cross in clutter": tracked,
        "A mistuned filter": story["mistuned"],
        "The same, tuned": story["fit"],
        "A target that changes regime": regimes["improvement"],
    }
    return Summary(
        "",
        parts=[printed("\n".join([first, second, third]).rstrip())],
        closing=_NEXT,
        data=lambda: data | {name: part.to_dict() for name, part in (story | regimes).items()},
        name="gating demo",
        pages=lambda: pages_of(pages, Scene(simulation)),
    )


def _tracking() -> tuple[dict[str, Any], str, Any, Any]:
    doing("Tracking three targets")
    scenario = load_scenario("crossing")
    simulation = scenario.simulate()
    scans, origins = simulation.scans, np.concatenate([moment.origin for moment in simulation._moments])
    result: Any = scenario.run(simulation)
    truth = np.where(origins < 0, "", origins.astype(str))
    verdict, tracks = check(result.innovations), np.concatenate(result.assignments)
    (counts, sentence), scored = summary(tracks, len(scans)), score(tracks, truth)
    text = (
        f"== 1. Three simulated targets cross, among false and missed detections.\n"
        f"{draw(np.vstack([z for _, z in scans]), tracks)}\n"
        f"A letter is a detection in a confirmed track. A dot is one in no track.\n{sentence}\n{scored}\n"
        f"The tracker's filter is {verdict.status}.\n"
    )
    return {**counts, "truth": asdict(scored), "verdict": verdict.to_dict()}, text, result, simulation


def _tuning() -> tuple[dict[str, Any], str]:
    doing("Diagnosing and tuning a mistuned filter")
    scenario = load_scenario("mistuned")
    model, z = scenario.model, scenario.simulate().measurements()
    before, cause, fit = check(estimate(model, z)), diagnose(model, z), tune(model, z)
    after = check(estimate(fit.model, z))
    text = (
        "== 2. A mistuned filter follows one target. It takes the sensor's noise for 2 m; the truth is 4 m.\n"
        f"{before}\n\n== 3. The cause and the fix, from the measurements alone.\n"
        + "\n".join([*map(str, cause.findings), f"Fitted: {'; '.join(fits.noise_of(fit))}."])
        + f"\n\n== 4. The tuned filter.\n{after}\n"
    )
    return {"mistuned": before, "diagnosis": cause, "fit": fit, "tuned": after}, text


def _improving() -> tuple[dict[str, Any], str]:
    doing("Trying richer models for a target that changes regime")
    rng = np.random.default_rng(0)
    push = np.tile(np.repeat([0.5, 8.0], [45, 15]), 5)[:, None]  # the spread of its acceleration, each second
    truth = np.cumsum(np.cumsum(push * rng.normal(size=(len(push), 2)), axis=0), axis=0)
    model, z = Model(ConstantVelocity(2, q=1), Position(std=1)), truth + rng.normal(0, 1, truth.shape)
    # Filters for outliers, or for other states than the prior's, would add seconds to the first run's compiling.
    prior = Gaussian(np.zeros(4), 1.0)
    fit, found = tune(model, z, prior=prior, robust=False), improve(model, z, prior=prior, robust=False)
    text = (
        "== 5. Another target cruises for 45 s, manoeuvres hard for 15 s, and so on. No one Q fits it.\n"
        f"Tuned, the filter is still {fit.after.status}.\n\n"
        f"== 6. A better model, from the measurements alone.\n{found}\n"
    )
    return {"one_mode": fit, "improvement": found}, text
