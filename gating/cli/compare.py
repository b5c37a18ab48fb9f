"""``gating compare``."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from gating.cli.running import run
from gating.cli.terminal import reporting_errors
from gating.jobs import options
from gating.jobs.log_options import Columns, Maker, Truth, reading_of
from gating.jobs.options import option


def compare(
    a: Annotated[Path, Argument(metavar="A", help="The first version's log, or a folder of its logs.")],
    b: Annotated[Path, Argument(metavar="B", help="The second version's. Folders are paired by file name.")],
    times: options.Times,
    output: options.Output,
    maker: Maker,
    columns: Columns,
    truth: Truth,
    alpha: Annotated[
        float,
        option(options.VERDICT, "--alpha", "How often one filter, on fresh data, may seem to differ.", "P"),
    ] = 0.05,
    tolerance: Annotated[
        float,
        option(options.VERDICT, "--tolerance", "Accept a change within this factor on a variance.", "FACTOR"),
    ] = 1.1,
) -> None:
    """Say whether a second version of a filter is better or worse.

    The logs are those that gating check reads. The exit code is 0 if B is better or the same, 1 if it is worse
    or mixed, and 2 on bad input.
    """
    from gating.jobs.compare import compare_files

    with reporting_errors():
        truth.require_reference()
        reading = reading_of(maker, columns, times)
    run(
        partial(compare_files, a, b, reading, maker.margin, truth, alpha, tolerance),
        output,
        [a, b, truth.reference],
    )
