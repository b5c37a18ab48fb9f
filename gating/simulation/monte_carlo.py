"""Run a scenario many times, on every core or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from gating._base.arguments import generator, whole
from gating._base.parallel import spread
from gating._base.progress import showing
from gating.errors import GatingError
from gating.simulation.scenario import Scenario, load_scenario
from gating.simulation.study import Failure, Study, Totals
from gating.simulation.sweeps import FILTER, settings_of
from gating.simulation.trial import attempt
from gating.simulation.world import schedule

MOST_RUNS = 10_000_000
"""Every seed is drawn beforehand, and this many take about 500 MB."""


def monte_carlo(
    scenario: Scenario | str | os.PathLike[str],
    runs: int = 100,
    *,
    rng: Any = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    tracker: Callable[..., Any] | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> Study:
    """Simulate a scenario many times, and score its tracker. The result does not depend on the workers.

    Parameters
    ----------
    scenario : Scenario, or what `load_scenario` takes
    runs : int
        At most 10,000,000.
    rng : int or Generator, optional
        By default, the file's seed.
    sweep : dict, optional
        One or two keys and their values; two give every combination. The filter's are ``"gate"``, ``"q"``,
        ``"method"``, or a key of the file such as ``"tracker.max_misses"``. The world's are such as
        ``"sensors.clutter"``, ``"sensors.NAME.detection_probability"`` and ``"faults.1.factor"``.
        Every setting has the same seeds. Each of the scenario's named filters is a setting too.
    tracker : callable, optional
        Your own, as ``tracker(scans)``. In a sweep it also gets the values, but for the world's, as keywords.
        It returns a table with ``t``, ``track`` and the position by name; or what `gating.metrics.evaluate`
        takes as tracks; or the result of ``Tracker.run``.
    workers : int, optional
        Processes to use. By default, one for each core if the study is long enough to repay starting them.
    client : dask.distributed.Client, optional
        Run on its cluster instead.
    progress : bool
        Show progress on stderr, if the work is long.

    Returns
    -------
    Study
    """
    if whole(runs, "runs") > MOST_RUNS:
        raise GatingError(f"runs must be at most {MOST_RUNS:,}, got {runs:,}. Make several smaller studies.")
    scene = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    if tracker is not None and not callable(tracker):
        raise GatingError(f"tracker must be a function of the scans, got {type(tracker).__name__}.")
    settings = settings_of(scene, sweep, tracker is not None)
    seeds = generator(scene._spec.seed if rng is None else rng).integers(2**53, size=runs).tolist()
    t, job = np.array([t for t, _ in schedule(scene._spec)]), partial(attempt, settings, tracker)
    totals, failures = [Totals(setting.values, len(t)) for setting in settings], []
    outcomes = spread(job, seeds, workers, client, lost=str)
    with showing(progress, "runs", runs) as advance:
        for seed, trials in zip(seeds, outcomes, strict=True):
            for total, trial in zip(
                totals, [trials] * len(totals) if isinstance(trials, str) else trials, strict=True
            ):
                if isinstance(trial, str):
                    failures.append(Failure(seed, total.setting, trial))
                else:
                    total.add(trial, seed)
            advance()
    if len(failures) == runs * len(settings):
        raise GatingError(f"Every run failed. The first, with seed {failures[0].seed}: {failures[0].error}")
    n, each = (
        scene.model.motion._size,
        len(scene.filters) if FILTER in settings[0].values and tracker is None else 0,
    )
    results = (
        total.result(
            min(n, own.scenario.model.motion._size), totals[k - k % each] if each and k % each else None
        )
        for k, (total, own) in enumerate(zip(totals, settings, strict=True))
    )
    return Study(scene.name, t, tuple(results), tuple(failures))
