"""Run a scenario once, or study many runs of it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from gating._base.data import as_json
from gating._base.printing import number, percent, plain
from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.errors import GatingError
from gating.io.output import claim
from gating.jobs.baselines import held_to
from gating.jobs.options import Baseline
from gating.jobs.workers import Workers
from gating.presenting import studies
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Part, Shown, Summary, printed
from gating.reference import Reference
from gating.simulation.monte_carlo import monte_carlo
from gating.simulation.scenario import Scenario, load_scenario, shipped
from gating.simulation.simulation import Simulation
from gating.simulation.trial import evaluated, figures, judged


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
    unmet = [
        f"{own._label()}: " * bool(own.setting) + text
        for own in found.results
        for text in scene._unmet({name: metric.mean for name, metric in own.metrics.items()})
        + [
            f"FAILED: only {percent(own.as_expected or 0)} of the runs get the verdict that the scenario expects."
        ]
        * (not sweep and own.as_expected is not None and own.as_expected <= 0.5)
    ]
    summary = Summary(
        "",
        parts=[printed(str(found))],
        data=lambda: found.to_dict() | {"unmet": unmet},
        name=scene.name,
        pages=lambda: [_held_to_bounds(studies.summarise(found), unmet)],
    )
    return _held_to_bounds(summary, unmet)


def once(
    scene: Scenario,
    seed: int | None,
    region: Any,
    out: Path | None,
    truth: Path | None,
    sources: list[Path],
    force: bool,
    stored: Baseline,
) -> Summary:
    """Writes the detections to ``out`` and the true states to ``truth``, which may replace none of ``sources``."""
    if out and truth and out.resolve() == truth.resolve():
        raise GatingError("--out and --out-truth are the same file.")
    stored.require_file()
    files = [claim(path, force=force, inputs=sources, kind=".csv") if path else None for path in (out, truth)]
    doing(f"Simulating {scene.name}")
    simulation = scene.simulate(seed)
    doing(f"Tracking and scoring {scene.name}")
    names, scene = list(scene.filters), next(iter(scene.filters.values()), scene)
    scores = evaluated(scene, simulation, result := scene.run(simulation))
    verdict = judged(scene, simulation, result, scores)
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
    closing += (
        [f"This is the filter {plain(names[0])}. Give --runs to compare all {len(names)}."]
        if names[1:]
        else []
    )
    known = {"scenario": scene.name, "metrics": as_json(metrics)}
    unmet = scene._unmet(metrics)
    own = replace(
        own,
        values=[*own.values, f"Against the truth: {against}."],
        opening=f"{scene}\n{simulation}.\n\n{scores}",
        closing="\n".join([*closing, *(f"Wrote {path}" for path in (out, truth) if path)]),
        name=scene.name,
        exit_code=int(expected is False),
        data=lambda: known | {"verdict": verdict.to_dict(), "as_expected": expected, "unmet": unmet},
    )

    def snapshot(_: Snapshot | None) -> Snapshot:
        if (found := Snapshot.of(result)).tracks is None:
            return Snapshot.of(result, _reference(simulation, result))
        return replace(
            found, tracks={**found.tracks, "GOSPA": metrics["gospa"], "switches": metrics["switches"]}
        )

    return _held_to_bounds(held_to(stored, own, snapshot), unmet)


def _reference(simulation: Simulation, run: Any) -> Reference:
    """Of the one target that a filter follows."""
    frame, names = simulation.truth_frame(), list(run.model.state_names[: run.model.motion._axes or 1])
    return Reference(frame["t"], frame[names], names)


def _held_to_bounds(summary: Summary, unmet: list[str]) -> Summary:
    closing = "\n".join(filter(None, [*unmet, summary.closing]))
    return replace(
        summary,
        values=[*unmet, *summary.values],
        closing=closing,
        exit_code=max(summary.exit_code, bool(unmet)),
    )
