"""``gating demo``."""

from __future__ import annotations

from dataclasses import asdict

from gating.cli import options
from gating.cli.terminal import announce_compilation, reporting_errors, say, say_json


def demo(as_json: options.Json = False) -> None:
    """Simulate crossing targets in clutter, track them, and judge the filter."""
    announce_compilation()

    import numpy as np

    from gating.cli.identities import score, summary
    from gating.cli.picture import draw
    from gating.cli.scenario import load_shipped, simulate
    from gating.consistency import check
    from gating.models import Model
    from gating.tracking import Tracker

    with reporting_errors():
        scenario = load_shipped("crossing")
        scans, truth = simulate(scenario)
        model = Model(scenario.motion.build(), {name: own.build() for name, own in scenario.sensors.items()})
        tracker = Tracker(
            model, gate=scenario.gate.build(), **scenario.tracker.arguments(model, scenario.motion)
        )
        result = tracker.run(scans)
        verdict = check(result.innovations)

    tracks = np.concatenate(result.assignments)
    counts, sentence = summary(tracks, len(scans))
    scored = score(tracks, truth)
    if as_json:
        say_json({**counts, "truth": asdict(scored), "verdict": verdict.to_dict()})
        return
    say(f"{len(scenario.targets)} simulated targets cross, among false and missed detections.")
    say(draw(np.vstack([z for _, z in scans]), tracks))
    say("A letter is a detection in a confirmed track. A dot is one in no track.")
    say(f"\n{sentence}\n{scored}\n\n{verdict}")
    say("\nNext, your own file with columns t, x and y: gating filter DATA.csv --q 0.5 --std 2")
