"""Run a scenario once, or study many runs of it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from gating._base.data import as_json
from gating._base.printing import number
from gating._base.progress import doing
from gating.errors import GatingError
from gating.io.output import claim
from gating.jobs.workers import Workers
from gating.presenting import studies
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Part, Shown, Summary, printed
from gating.simulation.monte_carlo import monte_carlo
from gating.simulation.scenario import Scenario, load_scenario, shipped
from gating.simulation.trial import evaluated, figures


def shipped_scenarios() -> Summary:
    found = {name: load_scenario(path)._spec.description for name, path in shipped().items()}
    width = max(map(len, found)) + 2
    parts = [Part(texts=[text], shown=Shown.TERMINAL, lead=name.ljust(width)) for name, text in found.items()]
    return Summary("", parts=parts, data=lambda: {"scenarios": found})


def study(
    scene: Scenario, runs: int, seed: int | None, sweep: dict[str, Any] | None, workers: Workers
) -> Summary:
    doing(f"Studying {scene.name}")
    with workers.client() as client:
        found = monte_carlo(
            scene, runs, rng=seed, sweep=sweep, workers=workers.workers, client=client, progress=True
        )
    return Summary(
        "",
        parts=[printed(str(found))],
        data=found.to_dict,
        name=scene.name,
        pages=lambda: [studies.summarise(found)],
    )


def once(
    scene: Scenario,
    seed: int | None,
    region: Any,
    out: Path | None,
    truth: Path | None,
    sources: list[Path],
    force: bool,
) -> Summary:
    """Writes the detections to ``out`` and the true states to ``truth``, which may replace none of ``sources``."""
    if out and truth and out.resolve() == truth.resolve():
        raise GatingError("--out and --out-truth are the same file.")
    files = [claim(path, force=force, inputs=sources) if path else None for path in (out, truth)]
    doing(f"Simulating {scene.name}")
    simulation = scene.simulate(seed)
    doing(f"Tracking and scoring {scene.name}")
    result = scene.run(simulation)
    scores, verdict = evaluated(scene, simulation, result), scene._verdict(simulation, result)
    for file, frame in zip(files, (simulation.to_frame, simulation.truth_frame), strict=True):
        if file:
            doing(f"Writing {file.path}")
            file.write_csv(frame())
    metrics = figures(scene, scores, result)
    own, expected = of_run(result, verdict, Scene(simulation, region)), scene._as_expected(verdict)
    against = "; ".join(f"{name} {number(value)}" for name, value in metrics.items())
    closing = [f"That is {'not ' * (not expected)}the verdict that the file expects."] * (
        expected is not None
    )
    known = {"scenario": scene.name, "metrics": as_json(metrics)}
    return replace(
        own,
        values=[*own.values, f"Against the truth: {against}."],
        opening=f"{scene}\n{simulation}.\n\n{scores}",
        closing="\n".join([*closing, *(f"Wrote {path}" for path in (out, truth) if path)]),
        name=scene.name,
        data=lambda: known | {"verdict": verdict.to_dict(), "as_expected": expected},
    )
