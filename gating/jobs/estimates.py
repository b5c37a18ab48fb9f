"""Judge the estimates in files against a reference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gating._base.arguments import fraction, real
from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.diagnostics.alignment import kinds_of
from gating.diagnostics.checking import check
from gating.diagnostics.matching import asking
from gating.errors import GatingError
from gating.estimates import Estimates
from gating.io.formats.documents import within
from gating.io.readers.estimates import origin_for, read_estimates, reference_of, table_of
from gating.jobs.baselines import held_to
from gating.jobs.log_options import Judging, Truth
from gating.jobs.options import Baseline
from gating.presenting.summary import Summary
from gating.presenting.verdicts import summarise
from gating.reference import Reference

_CODES = {"consistent": 0, "inconsistent": 1, "inconclusive": 3}


def reference_and_reader(
    path: Path, truth: Truth, reading: dict[str, Any]
) -> tuple[Reference, Callable[[Path], Estimates]]:
    """The reference in this file, and what reads estimates onto the same plane."""
    kinds = kinds_of(truth.align, "--align")
    doing(f"Reading {path}")
    origin = origin_for(table := table_of(path, truth.reference_topic))
    try:
        reference = reference_of(
            table, origin, truth.stamps, truth.reference_time_unit or reading["time_unit"]
        )
    except GatingError as error:
        raise GatingError(str(error).replace("--time-unit", "--reference-time-unit")) from None
    shared = {
        "topic": reading["topic"],
        "times": truth.stamps,
        "time_unit": reading["time_unit"],
        "origin": origin,
    }
    return asking(reference, kinds), partial(read_estimates, **shared)


def check_estimates(
    files: Sequence[Path], path: Path, truth: Truth, reading: dict[str, Any], asked: Judging, stored: Baseline
) -> Summary:
    """Several files are runs of one filter, and get one verdict."""
    stored.require_file()
    alpha = 0.05 if asked.alpha is None else fraction(asked.alpha, "--alpha")
    tolerance = 1.0 if asked.tolerance is None else real(asked.tolerance, "--tolerance", least=1)
    reference, read = reference_and_reader(path, truth, reading)
    doing("Reading and checking the estimates")
    runs = [read(own) for own in files]
    with within(f"{', '.join(map(str, files))} against {path}"):
        verdict = check(runs if runs[1:] else runs[0], truth=reference, alpha=alpha, tolerance=tolerance)
    known = {"path": " ".join(map(str, files)), "status": verdict.status, "health": None, "error": None}
    summary = replace(
        summarise(verdict),
        data=lambda: {"files": [known | {"verdict": verdict.to_dict()}]},
        exit_code=_CODES[verdict.status],
    )
    return held_to(stored, summary, partial(Snapshot.of, runs, reference), asked.alpha, asked.tolerance)
