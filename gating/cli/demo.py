"""``gating demo``."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from gating.cli import options
from gating.cli.terminal import announce_compilation, reporting_errors, say, say_json


def demo(as_json: options.Json = False) -> None:
    """Track targets in clutter. Then find what is wrong with a mistuned filter, and mend it."""
    announce_compilation()
    with reporting_errors():
        results: dict[str, Any] = {}
        for chapter in (_tracking, _tuning):
            result, text = chapter()
            results |= result
            if not as_json:
                say(text)
    if as_json:
        say_json(results)
    else:
        say("Next, your own file with columns t, x and y: gating tune DATA.csv --out model.toml")


def _tracking() -> tuple[dict[str, Any], str]:
    import numpy as np

    from gating.cli.identities import score, summary
    from gating.cli.picture import draw
    from gating.cli.scenario import load_shipped, simulate
    from gating.consistency import check
    from gating.models import Model
    from gating.tracking import Tracker

    scenario = load_shipped("crossing")
    scans, truth = simulate(scenario)
    model = Model(scenario.motion.build(), {name: own.build() for name, own in scenario.sensors.items()})
    tracker = Tracker(model, gate=scenario.gate.build(), **scenario.tracker.arguments(model, scenario.motion))
    result = tracker.run(scans)
    verdict, tracks = check(result.innovations), np.concatenate(result.assignments)
    (counts, sentence), scored = summary(tracks, len(scans)), score(tracks, truth)
    text = (
        f"== 1. {len(scenario.targets)} simulated targets cross, among false and missed detections.\n"
        f"{draw(np.vstack([z for _, z in scans]), tracks)}\n"
        f"A letter is a detection in a confirmed track. A dot is one in no track.\n{sentence}\n{scored}\n"
        f"The tracker's filter is {verdict.status}.\n"
    )
    return {**counts, "truth": asdict(scored), "verdict": verdict.to_dict()}, text


def _tuning() -> tuple[dict[str, Any], str]:
    import numpy as np

    from gating.cli.scenario import load_shipped, simulate
    from gating.consistency import check
    from gating.filtering import estimate
    from gating.models import ConstantVelocity, Model, Position
    from gating.tuning import diagnose, tune

    scene = load_shipped("crossing")
    sure = scene.detection.model_copy(update={"probability": 1.0, "clutter": 0.0})
    scans, _ = simulate(
        scene.model_copy(update={"targets": scene.targets[:1], "scans": 1000, "detection": sure})
    )
    z = np.vstack([z for _, z in scans])
    model = Model(ConstantVelocity(2, q=0.05), Position(std=1.5))
    before, cause, fit = check(estimate(model, z)), diagnose(model, z), tune(model, z)
    after = check(estimate(fit.model, z))
    text = (
        "== 2. A mistuned filter follows one target. It takes the sensor's noise for 1.5 m; the truth is 3 m.\n"
        f"{before}\n\n== 3. The cause and the fix, from the measurements alone.\n"
        + "\n".join([*map(str, cause.findings), f"Fitted: {'; '.join(fit._noise())}."])
        + f"\n\n== 4. The tuned filter.\n{after}\n"
    )
    story = {"mistuned": before, "diagnosis": cause, "fit": fit, "tuned": after}
    return {name: part.to_dict() for name, part in story.items()}, text  # type: ignore[attr-defined]
