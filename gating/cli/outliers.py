"""``gating outliers``."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from gating.cli.running import run
from gating.jobs import options
from gating.jobs.options import option


def outliers(
    data: Annotated[Path, Argument(metavar="DATA", help="A table with a column for each variable.")],
    output: options.Output,
    columns: Annotated[
        str | None,
        option(
            options.TABLE,
            "--columns",
            "The columns to use. By default, all columns of numbers but labels and times.",
            "A[,B...]",
        ),
    ] = None,
    method: Annotated[
        str,
        option(
            options.OUTLIERS,
            "--method",
            "How to estimate the covariance: mcd (which outliers do not sway), sample, ledoit-wolf, "
            "ridge, diagonal, sparse or pinv.",
            "NAME",
        ),
    ] = "mcd",
    probability: Annotated[
        float,
        option(
            options.OUTLIERS,
            "--probability",
            "The share of clean rows to let pass. Raise it for a long file.",
            "P",
        ),
    ] = 0.975,
    rank: Annotated[
        int | None,
        option(options.OUTLIERS, "--rank", "With --method pinv, how many principal directions to keep.", "N"),
    ] = None,
    topic: options.Topic = None,
) -> None:
    """List the rows of a table that lie far from the rest.

    It measures each row's Mahalanobis distance, and names the variables that make it large.
    """
    from gating.jobs.outliers import outliers

    run(partial(outliers, data, topic, columns, method, probability, rank), output, [data])
