"""List the rows of a table that lie far from the rest."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gating._base.arguments import fraction
from gating._base.data import as_json
from gating._base.printing import counted, listed, paragraph, table
from gating._base.progress import doing
from gating.errors import GatingError
from gating.io.readers.registry import read_table
from gating.io.tables.table import Table
from gating.io.tables.variables import variables
from gating.mahalanobis import fit
from gating.mahalanobis.listing import outlying
from gating.presenting.multivariate import of_outliers
from gating.presenting.summary import Summary, printed

_SHOWN = 40  # outliers printed


def outliers(
    data: Path, topic: str | None, columns: str | None, method: str, probability: float, rank: int | None
) -> Summary:
    fraction(probability, "--probability")
    doing(f"Reading {data}")
    frame, left, notes = _rows(read_table(data, topic=topic), columns)
    doing(f"Looking for outliers in {counted(len(frame), 'row')}")
    try:
        fitted = fit(frame, method, rank=rank)
    except GatingError as error:
        text = re.sub(r'method="([\w-]+)"', r"--method \1", str(error))
        raise GatingError(f"{data}: " + re.sub(r" in row (\d+),", r" on line \1,", text)) from None
    listing = replace(outlying(fitted, probability, frame.index), notes=tuple(notes))
    notes += fitted.notes
    known = {
        "rows": fitted.count,
        "columns": fitted.names,
        "left_out": left,
        "method": method,
        "law": fitted.law,
    }
    known |= {
        "threshold": listing.limit,
        "condition": fitted.condition,
        "outliers": listing.rows,
        "notes": notes,
    }
    return Summary(
        listing.sentence(),
        parts=[printed(table(*listing.table(_SHOWN)))] if listing.rows else [],
        opening=paragraph(f"Read {counted(fitted.count, 'row')} of {listed(fitted.names, 20)}."),
        remarks=notes,
        data=lambda: as_json(known),
        pages=lambda: [of_outliers(listing)],
    )


def _rows(source: Table, columns: str | None) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The complete rows, indexed by their lines."""
    left: dict[str, str] = {}
    if columns is None:
        chosen, left = variables(source)
    else:
        chosen = {source.name(name.strip()): source.numbers(name.strip()) for name in columns.split(",")}
        if len(chosen) <= columns.count(","):
            raise GatingError(f"{source.path}: two of those columns have the same name. Rename one.")
    if not chosen:
        raise GatingError(
            f"{source.path}: no column holds measurements. Give --columns. {source.describe_columns()}"
        )
    frame, notes = pd.DataFrame(chosen, source.lines), list(source.notes)
    if left:
        reasons = [f"column {name} ({why})" for name, why in left.items()]
        notes.append(f"Left out {listed(reasons, 20)}. To choose, give --columns.")
    if len(gaps := frame.index[frame.isna().any(axis=1)]):
        notes.append(
            f"Left out {counted(len(gaps), 'row')} with a missing value: line {listed(gaps.tolist())}."
        )
        if len(frame) - len(gaps) < 2:
            raise GatingError(
                f"{source.path}: nearly every row lacks a value. Choose fuller columns with --columns."
            )
    return frame.dropna(), left, notes
