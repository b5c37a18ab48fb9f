"""``gating filter``."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Annotated

from gating.cli.running import run
from gating.jobs import options
from gating.jobs.options import option
from gating.jobs.workers import Workers


def filter_file(
    inputs: options.Inputs,
    times: options.Times,
    output: options.Output,
    workers: Workers,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE, "--by", "Filter each ship or vehicle that this column names on its own.", "COLUMN"
        ),
    ] = None,
    smooth: Annotated[
        bool,
        option(options.OUTPUT, "--smooth", "Write smoothed estimates to --out. They use the later rows too."),
    ] = False,
    out: options.Out = None,
) -> None:
    """Run a Kalman filter on measurements, and judge it.

    The filter is consistent if its errors are as large as it claims. Give its noise in --q and --std,
    or in --model. If you do not know the noise, gating tune finds it.
    """
    from gating.jobs.filter import filter_file

    reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
    run(
        partial(filter_file, inputs, reading, smooth, out, output.force, workers), output, inputs.files, [out]
    )
