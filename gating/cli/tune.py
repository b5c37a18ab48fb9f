"""``gating tune``."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Annotated

from gating.cli.running import run
from gating.cli.terminal import reporting_errors
from gating.errors import GatingError
from gating.jobs import options
from gating.jobs.options import option
from gating.jobs.workers import Workers


def tune_file(
    inputs: options.OptionalInputs,
    shipped: options.Shipped,
    times: options.Times,
    fitting: options.Fitting,
    output: options.Output,
    workers: Workers,
    life: options.Life,
    scoring: options.Scoring,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE, "--by", "Tune each ship or vehicle that this column names on its own.", "COLUMN"
        ),
    ] = None,
    pool: Annotated[
        bool, option(options.FIT, "--pool", "With --by, fit one model to all the groups.")
    ] = False,
    holdout: options.Holdout = None,
    out: options.ModelOut = None,
) -> None:
    """Fit a filter's noise, Q and R, to measurements.

    Q is the process noise and R the measurement noise. Give the sensor's accuracy in --std, unless
    the file states it. The fit keeps that accuracy, unless the data show the errors to be white.

    With --birth-speed, the rows are taken as unlabelled detections of any number of targets, in clutter.
    Add --max-coast if the targets report one at a time. With --reference, the whole tracker is searched for the
    least GOSPA.

    With --run, it tunes a program of your own, which writes its residuals and S, or its poses for --reference.
    """
    if shipped != options.Shipped():
        from gating.jobs.program import tune_program

        with reporting_errors():
            if not shipped.run or by or pool or skip_held or life.birth_speed:
                raise GatingError(
                    "a program's flags need --run COMMAND, and go without --by, --skip-held and --birth-speed."
                )
        work = partial(tune_program, shipped, inputs, times, fitting, holdout, out, output.force, workers)
        return run(work, output, [*inputs.files, shipped.template], [out])
    from gating.jobs.tune import tune_file

    reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
    job = partial(
        tune_file, inputs, reading, asdict(life), scoring, fitting, pool, holdout, out, output, workers
    )
    return run(job, output, inputs.files, [out])
