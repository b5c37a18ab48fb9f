"""Compare the logs of two versions of a filter."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from gating._base.arguments import fraction, real
from gating._base.progress import doing
from gating.comparing.versions import compare_with
from gating.diagnostics.checking import log_of
from gating.io.readers.logs import read_innovations
from gating.jobs.estimates import reference_and_reader
from gating.jobs.log_options import Truth
from gating.presenting.comparisons import summarise
from gating.presenting.summary import Summary


def compare_files(
    a: Path,
    b: Path,
    reading: dict[str, Any],
    margin: float | None,
    truth: Truth,
    alpha: float,
    tolerance: float,
) -> Summary:
    """``reading`` has the arguments of `read_innovations`."""

    def read(path: Path) -> Any:
        doing(f"Reading {path}")
        return log_of(read_innovations(path, **reading), margin)

    reference, reader = (
        reference_and_reader(truth.reference, truth, reading) if truth.reference else (None, read)
    )
    alpha, tolerance = fraction(alpha, "--alpha"), real(tolerance, "--tolerance", least=1)
    found = compare_with(reader, a, b, reference, alpha, tolerance)
    return replace(summarise(found), name=f"{a} against {b}")
