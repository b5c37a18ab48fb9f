"""``gating improve``."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Annotated

from gating.cli.running import run
from gating.jobs import options
from gating.jobs.options import option


def improve_file(
    inputs: options.Inputs,
    times: options.Times,
    fitting: options.Fitting,
    output: options.Output,
    life: options.Life,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE,
            "--by",
            "A column that names ships or vehicles. One model is fitted to them all.",
            "COLUMN",
        ),
    ] = None,
    holdout: options.Holdout = 0.2,
    out: options.ModelOut = None,
) -> None:
    """Find a better model, when tuning is not enough.

    It tries richer models, and keeps what predicts the data better. Give the sensor's accuracy
    in --std, unless the file states it. The result is judged on the last fifth of each log, which the fit does not see.
    To fit all the rows, give --holdout 0. With --birth-speed, the rows are unlabelled detections.
    """
    from gating.jobs.improve import improve_file

    reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
    run(
        partial(improve_file, inputs, reading, asdict(life), fitting, holdout or 0.0, out, output.force),
        output,
        inputs.files,
        [out],
    )
