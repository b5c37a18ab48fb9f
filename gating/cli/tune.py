"""``gating tune``."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Annotated

from gating.cli.running import run
from gating.jobs import options
from gating.jobs.options import option
from gating.jobs.workers import Workers


def tune_file(
    inputs: options.Inputs,
    times: options.Times,
    fitting: options.Fitting,
    output: options.Output,
    workers: Workers,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE, "--by", "Tune each ship or vehicle that this column names on its own.", "COLUMN"
        ),
    ] = None,
    birth_speed: options.BirthSpeed = None,
    pool: Annotated[
        bool, option(options.FIT, "--pool", "With --by, fit one model to all the groups.")
    ] = False,
    holdout: options.Holdout = None,
    out: options.ModelOut = None,
    confirm_within: options.ConfirmWithin = None,
    max_coast: options.MaxCoast = None,
) -> None:
    """Fit a filter's noise, Q and R, to measurements.

    Q is the process noise and R the measurement noise. Give the sensor's accuracy in --std, unless
    the file states it. The fit keeps that accuracy, unless the data show the errors to be white.

    With --birth-speed, the rows are taken as unlabelled detections of any number of targets, in clutter.
    Add --max-coast if the targets report one at a time.
    """
    from gating.jobs.tune import tune_file

    reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
    life = {"birth_speed": birth_speed, "confirm_within": confirm_within, "max_coast": max_coast}
    job = partial(tune_file, inputs, reading, life, fitting, pool, holdout, out, output, workers)
    run(job, output, inputs.files, [out])
