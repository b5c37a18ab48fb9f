"""``gating simulate``."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from gating.cli.region import Region, region_of
from gating.cli.running import run
from gating.errors import GatingError
from gating.jobs import options
from gating.jobs.options import option
from gating.jobs.workers import Workers

if TYPE_CHECKING:
    from gating.presenting.summary import Summary


def simulate(
    output: options.Output,
    workers: Workers,
    stored: options.Baseline,
    scenario: Annotated[
        str | None,
        Argument(
            metavar="SCENARIO",
            help="A built-in scenario's name, or a scenario or model file. Leave it out to list the names.",
        ),
    ] = None,
    runs: Annotated[
        int | None,
        option(options.STUDY, "--runs", "Repeat the scenario this many times, and average the scores.", "N"),
    ] = None,
    seed: Annotated[
        int | None,
        option(
            options.SCENE, "--seed", "The seed of the random numbers. By default it is the scenario's.", "N"
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        option(
            options.STUDY,
            "--sweep",
            "Compare values of a key, as in gate=0.9,0.99 or sensors.clutter=1,10. Give it twice for a grid.",
            "KEY=A,B,...",
        ),
    ] = None,
    out: Annotated[
        Path | None, option(options.OUTPUT, "--out", "Write one run's detections as CSV.", "FILE")
    ] = None,
    truth: Annotated[
        Path | None, option(options.OUTPUT, "--out-truth", "Write that run's true states as CSV.", "FILE")
    ] = None,
    model: Annotated[
        Path | None,
        option(
            options.SCENE,
            "--model",
            "Simulate this model file, alone or with the scenario's targets.",
            "FILE",
        ),
    ] = None,
    duration: Annotated[
        float | None,
        option(
            options.SCENE,
            "--duration",
            "How long to simulate. By default it is the scenario's duration, or 1,000 scans of a model file.",
            "SECONDS",
        ),
    ] = None,
    period: Annotated[
        float | None,
        option(
            options.SCENE,
            "--period",
            "The time between scans, for a model file alone. By default it is 1.",
            "SECONDS",
        ),
    ] = None,
    region: Region = None,
) -> None:
    """Simulate targets, track them, and score the tracker.

    It makes one run, or a Monte Carlo study if you give --runs or --sweep.
    """
    from gating.jobs import simulate as jobs
    from gating.simulation.scenario import scenario_of

    if scenario is None and model is not None:
        scenario, model = str(model), None
    sources = [Path(scenario or ""), *([model] if model else [])]

    def job() -> Summary:
        if scenario is None:
            if (
                output.report
                or out
                or truth
                or runs
                or sweep
                or duration
                or period
                or region
                or stored.baseline
            ):
                raise GatingError(
                    "which scenario? Give a file or a name; gating simulate alone lists the names."
                )
            return jobs.shipped_scenarios()
        scene = scenario_of(scenario, model, duration, period)
        if runs is None and not sweep:
            return jobs.once(
                scene, seed, region_of(region, output), out, truth, sources, output.force, stored
            )
        if out or truth:
            raise GatingError(
                "--out and --out-truth hold one run. Leave out --runs, and choose the run with --seed."
            )
        if stored.baseline is not None or stored.update:
            raise GatingError("--baseline is for one run. Leave out --runs and --sweep.")
        if region is not None:
            raise GatingError("--region is for the tracks of one run. Leave out --runs and --sweep.")
        varied = dict(map(_sweep, sweep)) if sweep else None
        if sweep and varied and not len(varied) == len(sweep) <= 2:
            raise GatingError("a study sweeps one or two keys. Give --sweep once for each.")
        return jobs.study(scene, 100 if runs is None else runs, seed, varied, workers)

    run(job, output, sources, [out, truth, stored.baseline])


def _sweep(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    if key.strip() in (
        "method",
        "tracker.association",
        "gate.on_reject",
        "motion.noise",
    ):  # words need no quotes
        return key.strip(), re.findall(r"\w+", values)
    try:
        return key.strip(), tomllib.loads(f"values = [{values}]")["values"]
    except ValueError:
        raise GatingError(
            f"--sweep should be like gate=0.9,0.99, with each value as TOML writes it; not {text!r}."
        ) from None
