"""``gating check``."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from gating.cli.running import run
from gating.cli.terminal import reporting_errors
from gating.jobs import options
from gating.jobs.log_options import Columns, Judging, Maker, Truth, reading_of
from gating.jobs.workers import Workers


def check_files(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="One or more logs: tables such as CSV, or PX4 or ArduPilot flight logs."
        ),
    ],
    times: options.Times,
    output: options.Output,
    workers: Workers,
    maker: Maker,
    columns: Columns,
    judging: Judging,
    stored: options.Baseline,
    truth: Truth,
) -> None:
    """Judge your own filter, or an autopilot's, from its log.

    The log holds the filter's residuals and their variances, or its NIS: each residual squared,
    in units of its covariance. The filter is consistent if its errors are as large as it claims.
    With --reference, the files hold any estimator's poses, which are judged against the true ones.

    The exit code is 0 if it is consistent, 1 if inconsistent, 2 on bad input and 3 if inconclusive.
    With --fail-on fault, a flight log gives 0 if healthy, 1 on a fault and 3 if its health is unknown.
    """
    from gating.jobs.check import check_files
    from gating.jobs.estimates import check_estimates

    with reporting_errors():
        truth.require_reference()
        reading = reading_of(maker, columns, times)
    if truth.reference is None:
        job = partial(
            check_files, files, reading, maker.margin, judging, stored, workers, output.report is not None
        )
    else:
        job = partial(check_estimates, files, truth.reference, truth, reading, judging, stored)
    run(job, output, [*files, truth.reference, stored.baseline], [stored.baseline])
